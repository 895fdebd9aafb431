"""Weight initializers."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from tf_util.graph.backend import Tensor, tf

Initializer = Callable[..., Tensor]

xavier_initializer: Initializer = tf.glorot_uniform_initializer()
"""The Glorot uniform initializer. It is an instance: pass it without calling it."""


def normc_initializer(std: float = 1.0, axis: int = 0) -> Initializer:
    """Returns an initializer of random directions whose L2 norm along `axis` is `std`.

    The values are drawn from NumPy's global generator while the graph is built, so
    `np.random.seed` governs them, and initializing again gives the same values.

    >>> weights = U.normc_initializer(2.0)([5, 3]).eval()
    >>> np.allclose(np.linalg.norm(weights, axis=0), 2.0)
    True
    """

    def initialize(shape: Any, dtype: Any = None, partition_info: Any = None) -> Tensor:
        del partition_info  # `tf.get_variable` passes it to every initializer.
        result_type = tf.as_dtype(dtype or tf.float32).base_dtype.as_numpy_dtype
        # Rounding before scaling gives the same bits as the old copies did from the same seed.
        working_type = np.float64 if result_type is np.float64 else np.float32
        weights = np.random.standard_normal(tf.TensorShape(shape).as_list()).astype(working_type)
        weights *= std / np.sqrt(np.square(weights).sum(axis=axis, keepdims=True))
        return tf.constant(weights.astype(result_type))

    return initialize
