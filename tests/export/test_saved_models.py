import pytest

import tf_util as U
from tf_util.core.backend import tf


def test_only_what_the_outputs_need_is_exported(sess, variable_kind, tmp_path):
    x = tf.placeholder(tf.float32, [None]) + 100
    y = x * tf.get_variable("w", initializer=3.0)
    tf.train.AdamOptimizer().minimize(y)
    U.initialize()
    sess.graph.finalize()
    U.export_saved_model(tmp_path / "m", {"x": x}, {"y": y})
    with tf.Graph().as_default(), tf.Session() as other:
        model = tf.saved_model.load(other, ["serve"], str(tmp_path / "m"))
        signature = model.signature_def["serving_default"]
        assert other.run(signature.outputs["y"].name, {signature.inputs["x"].name: [2]}) == [6]
        assert [v.op.name for v in tf.global_variables()] == ["w"]


@pytest.mark.parametrize(
    "arguments, message",
    [
        (lambda x: ({}, {"y": x + 1}), "not among the inputs"),
        (lambda x: ({"x": x}, {}), "outputs is empty"),
        (lambda x: ([x], {"y": x}), "inputs must be a dictionary"),
        (lambda x: ({"x": x}, {"y": 3}), r"outputs\['y'\]"),
    ],
)
def test_bad_arguments_write_nothing(sess, arguments, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        U.export_saved_model(tmp_path / "m", *arguments(tf.placeholder(tf.float32)))
    assert not list(tmp_path.iterdir())
