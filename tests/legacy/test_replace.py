import ast
import importlib.util
from pathlib import Path

import pytest

from tests.legacy.runner import needs_extra, run_source, write
from tf_util.legacy.replace import recognition
from tf_util.legacy.replace.sources import SOURCES

OLD_COPY = """
    import a_package_that_only_the_old_code_needed

    ALREADY_INITIALIZED = set()
    _PLACEHOLDER_CACHE = {}
    def initialize(): raise NotImplementedError
    def function(inputs, outputs, updates=None, givens=None): raise NotImplementedError
    def make_session(num_cpu): raise NotImplementedError
    def get_placeholder(name, dtype, shape): raise NotImplementedError
    def huber_loss(x, delta=5.0): return "own"

    def own_input(name):
        return _PLACEHOLDER_CACHE[name][0]

    def own_start():
        initialize()
        return len(ALREADY_INITIALIZED)
"""


@needs_extra
def test_a_copy_is_served_by_every_form_of_import_and_keeps_its_own_names(tmp_path):
    write(tmp_path, {"lib/__init__.py": "from . import utils", "lib/utils.py": OLD_COPY})
    source = """
        import importlib, tensorflow as tf, tf_util.baselines
        import lib.utils as U
        from lib.utils import *
        from lib import utils
        assert U is utils is importlib.import_module("lib.utils")
        assert function is U.function is tf_util.baselines.function
        x, v = U.get_placeholder("x", tf.float32, []), tf.Variable(2.0)
        with U.make_session(1):
            print(U.own_input("x") is x, U.own_start(), function([x], x * v)(3), huber_loss(0))
    """
    result = run_source(tmp_path, source, "--replace", "lib.utils")
    assert result.stdout == "True 1 6.0 own\n"
    (notice,) = [line for line in result.stderr.splitlines() if line.startswith("tf-util:")]
    assert "make_session, get_placeholder. Kept: huber_loss, own_input, own_start" in notice


@needs_extra
@pytest.mark.parametrize(
    "module, reason",
    [("baselines.a2c.utils", "not a known copy"), ("absent", "no such module"), ("bad", "line 1")],
)
def test_a_refusal_comes_before_the_program_starts(module, reason, tmp_path):
    write(tmp_path, {"bad.py": "print 'x'"})
    result = run_source(tmp_path, "print('ran')", "--replace", module, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert module in result.stderr and reason in result.stderr


@pytest.mark.parametrize(
    "package, file, title",
    [
        ("baselines", "common/tf_util.py", "Baselines 0.1.5"),
        ("stable_baselines", "common/tf_util.py", "Stable-Baselines"),
        ("agents", "algorithms/ppo/utility.py", "batch-ppo"),
    ],
)
def test_published_copies_are_recognized_in_full(package, file, title):
    spec = importlib.util.find_spec(package)
    if spec is None:
        pytest.skip(f"needs {package}")
    found = recognition.recognize(ast.parse((Path(spec.origin).parent / file).read_bytes()))
    assert (found.source.title, found.kept) == (title, [])


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.title)
def test_every_name_of_a_source_can_be_served(source):
    forms, _ = recognition._entries(source)
    module = importlib.import_module(source.reading)
    assert [name for name in forms if not hasattr(module, name)] in ([], ["_PLACEHOLDER_CACHE"])
