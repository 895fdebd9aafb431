"""Keeps `tf.Tensor` the exact type of the program's tensors, in graph and in eager mode."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow.python.framework import ops

from tf_util.legacy.tf1 import views

GraphTensor = getattr(ops, "SymbolicTensor", tf.Tensor)


def enable_eager_execution(*args: Any, **kwargs: Any) -> None:
    """Turns eager execution on, and widens `tf.Tensor` to take in eager tensors."""
    tf.enable_eager_execution(*args, **kwargs)
    views.import_view("tensorflow").Tensor = tf.Tensor
