import numpy as np
import pytest

import tf_util as U
from tf_util.core.backend import tf


def initial_value(shape, initializer, dtype=tf.float32):
    variable = tf.get_variable(f"v{len(tf.global_variables())}", shape, dtype, initializer)
    variable.initializer.run()
    return variable.eval()


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("axis", [0, 1])
def test_normc_gives_the_norm_in_the_variables_type(sess, variable_kind, dtype, axis):
    weights = initial_value([5, 3], U.normc_initializer(0.5, axis=axis), tf.as_dtype(dtype))
    assert weights.dtype == dtype
    norms = np.linalg.norm(weights.astype(float), axis=axis)
    np.testing.assert_allclose(norms, 0.5, rtol=4 * np.finfo(dtype).eps)


def test_normc_is_governed_by_numpys_seed_and_defaults_to_float32(sess):
    np.random.seed(3)
    weights = U.normc_initializer()([4, 2])
    draws = np.random.RandomState(3).randn(4, 2)
    assert weights.dtype == tf.float32
    np.testing.assert_allclose(weights.eval(), draws / np.linalg.norm(draws, axis=0), rtol=1e-6)


def test_xavier_is_glorot_uniform(sess):
    tf.set_random_seed(0)
    weights, bound = initial_value([200, 400], U.xavier_initializer), np.sqrt(6 / 600)
    assert 0.99 * bound < np.abs(weights).max() <= bound * 1.000001
    assert weights.std() == pytest.approx(bound / np.sqrt(3), rel=0.01)
