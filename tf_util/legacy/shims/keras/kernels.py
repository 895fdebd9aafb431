"""Lets Keras's training steps have oneDNN too. They run in callables, not in `Session.run`."""

from __future__ import annotations

import functools
from typing import Any

import tensorflow.compat.v1 as tf


def patch(function_class: Any) -> None:
    """Patches the class of `K.function`, which makes its callable at the first call."""
    plain = function_class.__call__

    @functools.wraps(plain)
    def __call__(self: Any, inputs: Any) -> Any:
        if self._callable_fn is not None:
            return plain(self, inputs)
        # It may be tf_util itself, half loaded, that imports TensorFlow and so Keras.
        from tf_util._internal.calls import onednn

        fetches = [*self.outputs, self.updates_op]
        with onednn.first_run(self.updates_op.graph, fetches, self.inputs, tf.nest.flatten(inputs)):
            return plain(self, inputs)

    function_class.__call__ = __call__
