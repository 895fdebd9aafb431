import inspect
from pathlib import Path

import pytest

import tf_util as U
import tf_util.baselines as B
from tests.support import run_python

LINES = Path(__file__).with_name("inherited_names.txt").read_text().splitlines()
INHERITED = {line.partition("(")[0]: line for line in LINES if not line.startswith("#")}
SHADOWING = {"sum", "max", "min", "eval", "copy"}
RESPELLED = {"model": "grads_and_vars"}


def test_the_list_is_whole():
    assert len(INHERITED) == 137


@pytest.mark.parametrize("name", INHERITED)
def test_name_takes_the_calls_that_its_sources_took(name):
    assert name in dir(U) and name in dir(B)
    assert getattr(B, name) is not None
    if "(" not in INHERITED[name]:
        return
    namespace = {}
    exec(f"def {INHERITED[name]}: pass", namespace)
    old = list(inspect.signature(namespace[name]).parameters.values())
    new = list(inspect.signature(getattr(U, name)).parameters.values())

    assert [p.name for p in new[: len(old)]] == [RESPELLED.get(p.name, p.name) for p in old]
    for theirs, ours in zip(old, new):
        if theirs.default is Ellipsis:
            assert ours.default is not ours.empty
        elif theirs.default is not theirs.empty:
            assert ours.default == theirs.default
    inspect.Signature(new).bind(*old)  # Whatever has been added is optional.
    assert inspect.getdoc(getattr(U, name))


def test_a_respelled_parameter_takes_its_old_keyword():
    assert U.average_gradients(model=[]) == []


@pytest.mark.parametrize("module", ["tf_util", "tf_util.baselines"])
def test_star_import_gives_all_but_the_names_that_would_shadow_python(module):
    namespace = {}
    exec(f"from {module} import *", namespace)
    assert set(INHERITED) - set(namespace) == SHADOWING


def test_unknown_name_is_an_attribute_error():
    for module in U, B:
        with pytest.raises(AttributeError, match="no_such_helper"):
            module.no_such_helper  # noqa: B018


def test_importing_loads_and_changes_nothing():
    code = """
import os, sys
import tf_util as U
assert "tensorflow" not in sys.modules
import numpy as np, tensorflow as tf

def state():
    v1 = tf.compat.v1
    return (tf.executing_eagerly(), v1.resource_variables_enabled(), v1.get_default_session(),
            v1.get_default_graph().version, dict(os.environ), set(dir(np)),
            sys.modules["tensorflow"], v1.Session.run, np.random.get_state()[1].tolist())

before = state()
loaded = [getattr(U, name) for name in dir(U)]
print(state() == before, "tf_util.legacy" in sys.modules, "mpi4py" in sys.modules)
"""
    assert run_python(code).stdout.split() == ["True", "False", "False"]
