import numpy as np
import pytest

import tf_util as U
from tf_util.core.backend import tf


def make(**values):
    made = [tf.get_variable(name, initializer=np.float32(value)) for name, value in values.items()]
    U.initialize()
    return made


pytestmark = pytest.mark.usefixtures("sess", "variable_kind")
SGD = tf.train.GradientDescentOptimizer


def test_an_unused_variable_gives_zeros():
    v, unused = make(v=[1, 2], unused=[1])
    loss = tf.reduce_sum(v**2)
    assert U.eval(U.flatgrad(loss, [v])).tolist() == [2, 4]
    for gradient in [U.flatgrad, U.flat_grad, lambda *args: U.flatgrad(*args, clip_norm=100)]:
        np.testing.assert_allclose(U.eval(gradient(loss, [v, unused])), [2, 4, 0], rtol=1e-6)


def test_clip_norm_acts_on_each_variable():
    a, b = make(a=[0, 0], b=[0])
    loss = tf.reduce_sum(a * [3, 4]) + tf.reduce_sum(b * 12)
    np.testing.assert_allclose(U.eval(U.flatgrad(loss, [a, b], 1)), [0.6, 0.8, 1], rtol=1e-6)


def test_grad_ys_weights_the_outputs():
    (v,) = make(v=[1, 2])
    assert U.eval(U.flat_grad(v**2, [v], tf.constant([10.0, 1.0]))).tolist() == [20, 4]


def test_sparse_gradients_are_summed_and_can_be_differentiated_again():
    (v,) = make(v=[1, 2, 3])
    gradient = U.flatgrad(tf.reduce_sum(tf.gather(v, [0, 0, 2]) ** 2), [v])
    assert U.var_shape(gradient) == [3]
    assert U.eval(gradient).tolist() == [4, 0, 6]
    assert U.eval(U.flatgrad(tf.reduce_sum(gradient), [v])).tolist() == [4, 0, 2]


@pytest.mark.parametrize(
    ("minimize", "limit", "expected"),
    [
        (U.minimize_with_grad_clipping, 1, [-1, 1]),
        (U.minimize_with_grad_clipping, None, [-3, 4]),
        (U.minimize_and_clip, 1, [-0.6, 0.8]),
        (U.minimize_and_clip, None, [-3, 4]),
    ],
)
def test_clipping_by_value_and_by_norm(minimize, limit, expected):
    v, unused = make(v=[0, 0], unused=[7])
    U.eval(minimize(SGD(1.0), tf.reduce_sum(v * [3, -4]), [v, unused], limit))
    np.testing.assert_allclose(U.GetFlat([v, unused])(), [*expected, 7], rtol=1e-6)


@pytest.mark.parametrize("minimize", [U.minimize_with_grad_clipping, U.minimize_and_clip])
def test_duplicate_rows_are_summed_before_clipping(minimize):
    (a,) = make(a=[1, 1])
    U.eval(minimize(SGD(1.0), tf.reduce_sum(tf.gather(a, [0, 0])), [a], 1))
    np.testing.assert_allclose(U.eval(a), [0, 1], atol=1e-6)
    with pytest.raises(ValueError, match=r"`clip.*-1"):
        minimize(SGD(1.0), a, [a], -1)


def test_gradient_add_treats_none_as_absent():
    (v,) = make(v=[1])
    one = tf.ones([1])
    assert U.gradient_add(None, None, v, verbose=2) is None
    assert U.gradient_add(one, None, v) is U.gradient_add(None, one, v) is one
    assert U.eval(U.gradient_add(one, one, v)) == [2]
