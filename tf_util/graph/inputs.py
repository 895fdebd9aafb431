"""Inputs that know how to feed themselves and how to present the result to a model."""

from __future__ import annotations

from typing import Any, Iterable

from tf_util.errors import ArgumentError
from tf_util.graph.backend import Tensor, ensure_graph_mode, tf
from tf_util.graph.placeholders import is_placeholder


class TfInput:
    """Base class of inputs to `function`. Subclasses define `get` and `make_feed_dict`."""

    def __init__(self, name: str = "(unnamed)") -> None:
        self.name = name

    def get(self) -> Tensor:
        """Returns the tensor that a model should use."""
        raise NotImplementedError(f"{type(self).__name__} must define get().")

    def make_feed_dict(self, data: Any) -> dict[Tensor, Any]:
        """Returns the placeholders and values that stand for `data`."""
        raise NotImplementedError(f"{type(self).__name__} must define make_feed_dict(data).")


class PlacholderTfInput(TfInput):
    """A placeholder as a `TfInput`. The misspelt name is the one that old code uses."""

    def __init__(self, placeholder: Tensor) -> None:
        super().__init__(placeholder.name)
        self._placeholder = placeholder

    def get(self) -> Tensor:
        """Returns the placeholder."""
        return self._placeholder

    def make_feed_dict(self, data: Any) -> dict[Tensor, Any]:
        """Returns `{placeholder: data}`."""
        return {self._placeholder: data}


class BatchInput(PlacholderTfInput):
    """An input of shape `[batch, *shape]`."""

    def __init__(
        self, shape: Iterable[int | None], dtype: Any = tf.float32, name: str | None = None
    ) -> None:
        ensure_graph_mode()
        super().__init__(tf.placeholder(dtype, [None, *shape], name=name))


class Uint8Input(BatchInput):
    """An input of shape `[batch, *shape]` that is fed as uint8 and read as float32 / 255."""

    def __init__(self, shape: Iterable[int | None], name: str | None = None) -> None:
        super().__init__(shape, tf.uint8, name)
        self._scaled = tf.cast(self._placeholder, tf.float32) / 255.0

    def get(self) -> Tensor:
        """Returns float32 values from 0 to 1."""
        return self._scaled


def ensure_tf_input(thing: Any) -> TfInput:
    """Returns a `TfInput` unchanged, and wraps a placeholder in one."""
    if isinstance(thing, TfInput):
        return thing
    if is_placeholder(thing):
        return PlacholderTfInput(thing)
    raise ArgumentError(f"`thing` must be a placeholder or a TfInput, not {thing!r}.")
