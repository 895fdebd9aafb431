"""Turns observations into a network's input, and its output into actions."""

from __future__ import annotations

from typing import Any

import numpy as np

from harness.backend import Tensor, tf
from harness.errors import RunError

# Environments write "no bound" as infinity or as the largest float32.
_NO_BOUND = 1e30


class Space:
    """A Box or Discrete space, of Gymnasium or of gym.

    Attributes:
        discrete: Whether it is Discrete.
        shape: Shape of one element; `()` if Discrete.
        dtype: `int64` if Discrete, else `float32`.
        size: Number of choices, or of numbers in one element.
        first: The lowest choice of a Discrete space.
    """

    def __init__(self, space: Any, role: str) -> None:
        kinds = {kind.__name__ for kind in type(space).__mro__}
        if not kinds & {"Box", "Discrete"}:
            raise RunError(f"{role} are a {type(space).__name__} space; it must be Box or Discrete")
        self.discrete = "Discrete" in kinds
        self.shape = tuple(space.shape)
        self.dtype = np.int64 if self.discrete else np.float32
        self.size = int(space.n if self.discrete else np.prod(self.shape))
        self.first = int(getattr(space, "start", 0))
        if not self.discrete:
            self._low, self._high = (np.ravel(x).astype(float) for x in (space.low, space.high))
            self._bounded = (-self._low < _NO_BOUND) & (self._high < _NO_BOUND)
            low = np.where(self._bounded, self._low, -1.0)
            high = np.where(self._bounded, self._high, 1.0)
            self._centre, self._radius = (high + low) / 2, (high - low) / 2

    def placeholder(self, name: str) -> Tensor:
        """Returns a placeholder for a batch of elements."""
        return tf.placeholder(self.dtype, [None, *self.shape], name)

    def encode(self, batch: Tensor, rescale: bool = False) -> Tensor:
        """Returns `[batch, size]` features: one-hot, or flat. `rescale` maps bounds to -1 and 1."""
        if self.discrete:
            return tf.one_hot(batch - self.first, self.size)
        flat = batch if len(self.shape) == 1 else tf.reshape(batch, [-1, self.size])
        if rescale:
            return (flat - self._centre) / np.where(self._radius > 0, self._radius, 1.0)
        return flat

    def decode(self, outputs: Tensor) -> Tensor:
        """Maps `[batch, size]` outputs to elements: the best choice, or a point in the bounds."""
        if self.discrete:
            return tf.argmax(outputs, axis=1) + self.first
        flat = tf.tanh(outputs) * self._radius + self._centre
        if not self._bounded.all():
            bounded = self._bounded.astype(np.float32)
            flat = tf.clip_by_value(flat * bounded + outputs * (1 - bounded), self._low, self._high)
        return tf.reshape(flat, [-1, *self.shape])
