"""The README's step for a program that swaps the import and also uses `tf.layers`."""

from tests.legacy.runner import needs_extra, run_source

PROGRAM = """
import tensorflow.compat.v1 as tf
import tf_util as U

with U.make_session(0):
    x = U.get_placeholder("x", tf.float32, [None, 2])
    with tf.variable_scope("q"):
        q = tf.layers.dense(x, 1, kernel_initializer=tf.ones_initializer())
    with tf.variable_scope("target"):
        target = tf.layers.dense(x, 1)
    layer = tf.keras.layers.Dense(1)
    y = layer(x)
    U.initialize()
    U.eval(U.create_copy_op("q", "target"))
    U.soft_update(layer, U.scope_vars("q"), 1)
    print(*[value.item() for value in U.function([x], [target, y])([2, 3])], U.GetFlat(layer)())
"""


@needs_extra
def test_tf_layers_and_tf_keras_work_beside_the_library(tmp_path):
    assert run_source(tmp_path, PROGRAM).stdout == "5.0 5.0 [1. 1. 0.]\n"
