"""Patches tf-keras, which carries the old layers on, where it differs from TensorFlow 1.15."""

from __future__ import annotations

import contextlib
import functools
import importlib
import itertools
import re
import types
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from tf_util.legacy.shims.keras import kernels, lambdas

# A word starts at a capital that is followed by a small letter or a digit, or that follows one.
_WORD_START = re.compile(r"(?<=.)(?=[A-Z][a-z0-9])|(?<=[a-z])(?=[A-Z])")


def patch(keras: Any) -> None:
    """Restores dropped methods, and the variable names that checkpoints depend on."""
    keras.Sequential.predict_classes = _predict_classes
    keras.Sequential.predict_proba = lambda model, *args, **kwargs: model.predict(*args, **kwargs)
    layer_v1 = _keras_module("engine.base_layer_v1").Layer
    layer_v1.apply = lambda layer, *args, **kwargs: layer(*args, **kwargs)
    _keras_module("utils.generic_utils").to_snake_case = _default_layer_name
    for name in ("base_rnn", "stacked_rnn_cells"):
        _keras_module(f"layers.rnn.{name}").backend = _BackendWithoutCellScopes()
    lambdas.patch(_keras_module("utils.generic_utils"))
    function_class = _keras_module("backend").GraphExecutionFunction
    kernels.patch(function_class)
    _patch_function(function_class)
    # `predict` would leave idle threads behind, and a program with threads gets no oneDNN.
    inline = types.SimpleNamespace(apply_async=lambda copy, args: copy(*args))
    _keras_module("engine.training_utils_v1").get_copy_pool = lambda: inline


def share_session(session: Any = None) -> None:
    """Gives all threads one session, as Keras 2.2 did. In its own, a thread sees new weights."""
    backend = _keras_module("backend")
    current = session or getattr(backend._SESSION, "session", None)
    backend._SESSION = types.SimpleNamespace(session=current)


def _patch_function(kind: Any) -> None:
    """Makes `K.function` take a list as one input, and update only after every output is known."""
    construct, call = kind.__init__, kind.__call__

    @functools.wraps(construct)
    def __init__(
        self: Any, inputs: Any, outputs: Any, updates: Any = None, *args: Any, **kwargs: Any
    ) -> None:
        fetched = tf.nest.flatten(outputs, expand_composites=True)
        if isinstance(updates, (list, tuple)):
            with tf.control_dependencies(fetched):
                updates = [tf.assign(*each) if type(each) is tuple else each for each in updates]
        construct(self, inputs, outputs if fetched else [tf.constant(0)], updates, *args, **kwargs)
        if not fetched:
            self.outputs, self._outputs_structure = [], outputs
        self._placeholders = inputs

    @functools.wraps(call)
    def __call__(self: Any, inputs: Any) -> Any:
        if tf.is_tensor(self._placeholders) and _is_one_array_in_a_list(self._placeholders, inputs):
            inputs = inputs[0]
        return call(self, _lists_as_arrays(self._placeholders, inputs))

    kind.__init__, kind.__call__ = __init__, __call__


def _is_one_array_in_a_list(placeholder: Any, values: Any) -> bool:
    """`K.function(x, y)([batch])`, as against a list of one row."""
    if not isinstance(values, (list, tuple)) or len(values) != 1:
        return False
    return tf.is_tensor(values[0]) or placeholder.shape.rank in (None, np.ndim(values[0]))


def _lists_as_arrays(placeholders: Any, values: Any) -> Any:
    """tf-keras flattens all the values, so each number of a list went to another placeholder."""
    if isinstance(placeholders, dict) and isinstance(values, dict):
        return {key: _lists_as_arrays(placeholders.get(key), values[key]) for key in values}
    if not isinstance(values, (list, tuple)):
        return values
    if isinstance(placeholders, (list, tuple)):
        padded = itertools.chain(placeholders, itertools.repeat(None))
        return [_lists_as_arrays(*pair) for pair in zip(padded, values)]
    if not isinstance(placeholders, (tf.Tensor, tf.Variable)):
        return values
    return np.asarray(values, placeholders.dtype.as_numpy_dtype)


def _keras_module(path: str) -> Any:
    return importlib.import_module(f"tf_keras.src.{path}")


def _predict_classes(model: Any, x: Any, batch_size: int = 32, verbose: int = 0) -> Any:
    scores = model.predict(x, batch_size=batch_size, verbose=verbose)
    return scores.argmax(axis=-1) if scores.shape[-1] > 1 else (scores > 0.5).astype("int32")


def _default_layer_name(class_name: str) -> str:
    """`ConvLSTM2D` was `conv_lst_m2d`."""
    name = _WORD_START.sub("_", class_name).lower()
    return "private" + name if name.startswith("_") else name


class _BackendWithoutCellScopes:
    """A recurrent layer's kernel was `lstm/kernel`, not `lstm/lstm_cell/kernel`."""

    name_scope = staticmethod(contextlib.nullcontext)

    def __getattr__(self, name: str) -> Any:
        return getattr(_keras_module("backend"), name)
