"""mypy catches a user's wrong arguments, and accepts the right ones."""

import re

import pytest

from tests.support import ROOT, run_python

PROGRAM = """
import numpy as np
import tensorflow.compat.v1 as tf

import tf_util as U
import tf_util.baselines as B

with U.make_session(7) as sess, tf.variable_scope("q") as scope:
    variables = U.scope_vars(scope) + U.scope_vars("target", trainable_only=True)
    critic = U.Module("critic")
    loss = 2 * variables[0] - variables[1][0] ** 2
    sess.run(U.create_copy_op(scope, "target", tau=0.5), {loss: 1})
    U.soft_update(critic, variables, 0.1, sess)
    U.SetFromFlat(sess, variables)(U.GetFlat(critic, sess=tf.Session())())
    U.flatgrad(loss, tuple(variables))
    U.save_variables("file", variables, sess)
    U.make_session(np.int64(1), graph=sess.graph).close()
    B.make_session(2).close()
    version: str = U.__version__

    U.GetFlat(variables, sess="text")  # wrong
    U.GetFlat("q")  # wrong
    U.SetFromFlat([1.0, 2.0])  # wrong
    U.flatgrad(loss, ["q/w"])  # wrong
    U.flatgrad(loss, variables[0])  # wrong
    U.variable_summaries(sess)  # wrong
    U.make_session("7")  # wrong
    U.make_session(0.5)  # wrong
    U.scope_vars(3)  # wrong
    U.scope_vars(variables)  # wrong
    U.create_copy_op("q", 1)  # wrong
    U.soft_update("t", "q", "0.1")  # wrong
    U.hard_update("t", "q", sess=sess.graph)  # wrong
    U.set_value("q/w", 1)  # wrong
    U.initialize("text")  # wrong
    U.save_variables("file", "q")  # wrong
    U.load_variables("file", sess=1)  # wrong
    U.broadcast_variables("q")  # wrong
    B.initialize("text")  # wrong
    B.GetFlat(variables, sess="text")  # wrong
"""


def test_each_wrong_argument_is_an_error_and_nothing_else(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "user.py").write_text(PROGRAM)
    arguments = ["-m", "mypy", "--follow-imports=silent", tmp_path / "user.py"]
    report = run_python(arguments, cwd=ROOT, check=False).stdout
    refused = {int(line) for line in re.findall(r"user.py:(\d+): error", report)}
    lines = enumerate(PROGRAM.splitlines(), 1)
    assert refused == {number for number, line in lines if line.endswith("# wrong")}
