"""The names and signatures from before TensorFlow 1.0, beside the later ones."""

from __future__ import annotations

import functools
import numbers
from typing import Any, Callable

import tensorflow.compat.v1 as tf


def concat(*args: Any, **kwargs: Any) -> Any:
    """`tf.concat(values, axis)`, or the old `tf.concat(concat_dim, values)`."""
    if "concat_dim" in kwargs:
        kwargs["axis"] = kwargs.pop("concat_dim")
    elif args and isinstance(args[0], numbers.Integral):
        return tf.concat(**dict(zip(("axis", "values", "name"), args)), **kwargs)
    return tf.concat(*args, **kwargs)


def split(*args: Any, **kwargs: Any) -> Any:
    """`tf.split(value, num_or_size_splits, axis)`, or `tf.split(split_dim, num_split, value)`."""
    if args and isinstance(args[0], numbers.Integral):
        kwargs.update(zip(("split_dim", "num_split", "value", "name"), args))
        args = ()
    later = {"split_dim": "axis", "num_split": "num_or_size_splits"}
    return tf.split(*args, **{later.get(name, name): value for name, value in kwargs.items()})


def batch_matmul(x: Any, y: Any, adj_x: bool = False, adj_y: bool = False, name: Any = None) -> Any:
    """Multiplies the matrices in the last two axes."""
    return tf.matmul(x, y, adjoint_a=adj_x, adjoint_b=adj_y, name=name)


def scalar_summary(tags: Any, values: Any, collections: Any = None, name: Any = None) -> Any:
    """A scalar summary under exactly these tags, whatever the name scope."""
    return _collect(tf.raw_ops.ScalarSummary(tags=tags, values=values, name=name), collections)


def histogram_summary(tag: Any, values: Any, collections: Any = None, name: Any = None) -> Any:
    """A histogram summary under exactly this tag."""
    return _collect(tf.raw_ops.HistogramSummary(tag=tag, values=values, name=name), collections)


def image_summary(
    tag: Any, tensor: Any, max_images: int = 3, collections: Any = None, name: Any = None
) -> Any:
    """An image summary under exactly this tag."""
    summary = tf.raw_ops.ImageSummary(tag=tag, tensor=tensor, max_images=max_images, name=name)
    return _collect(summary, collections)


def _collect(summary: Any, collections: Any) -> Any:
    tf.add_to_collections([tf.GraphKeys.SUMMARIES] if collections is None else collections, summary)
    return summary


def _logits_first(cross_entropy: Callable[..., Any]) -> Callable[..., Any]:
    """Only the old form took positions, logits first. TF 2 would swap the two in silence."""

    @functools.wraps(cross_entropy)
    def call(*args: Any, **kwargs: Any) -> Any:
        if "targets" in kwargs:
            kwargs["labels"] = kwargs.pop("targets")
        return cross_entropy(*args[2:], **dict(zip(("logits", "labels"), args)), **kwargs)

    call.__module__, call.__qualname__ = __name__, cross_entropy.__name__
    return call


sigmoid_cross_entropy_with_logits = _logits_first(tf.nn.sigmoid_cross_entropy_with_logits)
softmax_cross_entropy_with_logits = _logits_first(tf.nn.softmax_cross_entropy_with_logits)
sparse_softmax_cross_entropy_with_logits = _logits_first(
    tf.nn.sparse_softmax_cross_entropy_with_logits
)
