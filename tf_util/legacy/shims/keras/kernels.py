"""Lets Keras's training steps have oneDNN too. They run in callables, not in `Session.run`."""

from __future__ import annotations

import functools
from typing import Any

import tensorflow.compat.v1 as tf


def patch(function_class: Any) -> None:
    """Patches the class of `K.function`, which makes its callable at the first call."""
    call, make_callable = function_class.__call__, function_class._make_callable

    @functools.wraps(call)
    def __call__(self: Any, inputs: Any) -> Any:
        if self._callable_fn is None:
            self._first_values = tf.nest.flatten(inputs)
        return call(self, inputs)

    @functools.wraps(make_callable)
    def _make_callable(self: Any, arrays: Any, symbols: Any, values: Any, session: Any) -> None:
        # It may be tf_util itself, half loaded, that imports TensorFlow and so Keras.
        from tf_util._internal.calls import onednn

        fetches, first_values = (
            [*self.outputs, self.updates_op],
            vars(self).pop("_first_values", ()),
        )
        targets = onednn.extra_targets(session.graph, fetches, arrays + symbols, first_values)
        if not targets:
            make_callable(self, arrays, symbols, values, session)
            return
        with onednn.enabled():
            make_callable(self, arrays, symbols, values, _AddingTargets(session, targets))
        self._session = session

    function_class.__call__, function_class._make_callable = __call__, _make_callable


class _AddingTargets:
    """Stands in for a session while Keras makes a callable in it."""

    def __init__(self, session: Any, targets: list[Any]) -> None:
        self._session, self._targets = session, targets

    def _make_callable_from_options(self, options: Any) -> Any:
        options.target.extend(op.name for op in self._targets)
        return self._session._make_callable_from_options(options)
