"""The one place that imports TensorFlow for the library: `tf` is the v1 API, `tf2` the v2 API."""

from __future__ import annotations

import logging
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
import tensorflow.compat.v2 as tf2

from tf_util.graph.versions import refuse_broken_stack

__all__ = ["Graph", "Operation", "Session", "Tensor", "Variable", "ensure_graph_mode", "tf", "tf2"]

refuse_broken_stack(tf.__version__, np.__version__)

# TensorFlow ships no types; these aliases let a signature say what it means.
# In `isinstance`, use `tf2.Variable`: a resource variable is not always a `tf.Variable`.
Graph = Any
Operation = Any
Session = Any
Tensor = Any
Variable = Any


def ensure_graph_mode() -> None:
    """Switches the process to graph mode if eager execution is active, and logs that."""
    if tf.executing_eagerly():
        tf.disable_eager_execution()
        logging.getLogger("tf_util").warning(
            "tf_util turned eager execution off, as sessions and placeholders need graph mode. "
            "To keep it on, work inside `with tf.Graph().as_default():`."
        )
