"""Names of 1.x that TensorFlow has dropped or changed, and that no other library carries on."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow.python.client import _pywrap_events_writer
from tensorflow.python.eager import context
from tensorflow.python.framework import ops

from tf_util.legacy.shims.tensorflow import views

GraphTensor = getattr(ops, "SymbolicTensor", tf.Tensor)
EventsWriter = _pywrap_events_writer.EventsWriter
# What had the base class `_TensorLike`, for `isinstance`.
TENSOR_LIKE = (tf.Tensor, tf.SparseTensor, tf.IndexedSlices)


class ModeKeys:
    """The phases that `tf.estimator` named, which many programs borrow without an estimator."""

    TRAIN, EVAL, PREDICT, INFER = "train", "eval", "infer", "infer"


def is_dense_tensor_like(t: object) -> bool:
    """Whether `t` is a tensor or a variable."""
    return isinstance(t, (tf.Tensor, tf.Variable))


def shape_of(*sizes: int) -> tf.TensorShape:
    """`tensor_shape.scalar()`, `vector(length)` and `matrix(rows, cols)`."""
    return tf.TensorShape(sizes)


def list_devices() -> list[str]:
    """Returns the full name of each device."""
    return context.context().devices()


def enable_eager_execution(*args: Any, **kwargs: Any) -> None:
    """Turns eager execution on, and widens `tf.Tensor` to take in eager tensors."""
    tf.enable_eager_execution(*args, **kwargs)
    views.import_view("tensorflow").Tensor = tf.Tensor


def kl_divergence(
    distribution_a: Any, distribution_b: Any, allow_nan_stats: bool = True, name: str | None = None
) -> Any:
    """Returns KL(a || b), from TensorFlow or TensorFlow Probability, whichever made the two."""
    pair = [distribution_a, distribution_b]
    if all(isinstance(each, tf.distributions.Distribution) for each in pair):
        return tf.distributions.kl_divergence(*pair, allow_nan_stats, name)
    import tensorflow_probability as tfp

    for index, each in enumerate(pair):
        if isinstance(each, tf.distributions.Distribution):
            pair[index] = getattr(tfp.distributions, type(each).__name__)(**each.parameters)
    return tfp.distributions.kl_divergence(*pair, allow_nan_stats, name)
