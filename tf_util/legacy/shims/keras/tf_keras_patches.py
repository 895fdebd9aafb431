"""Patches tf-keras, which carries the old layers on, where it differs from TensorFlow 1.15."""

from __future__ import annotations

import contextlib
import importlib
import re
from typing import Any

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
