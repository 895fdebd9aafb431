"""The cells of `tf.contrib.rnn` whose state is one vector as wide as their output."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf
from tf_keras.src.layers.rnn.legacy_cells import LayerRNNCell, RNNCell

from tf_util.legacy.shims.tensorflow.contrib.cells import linear


class _OneVector:
    _num_units: int
    state_size = output_size = property(lambda self: self._num_units)


class UGRNNCell(_OneVector, RNNCell):
    """`h' = g h + (1 - g) activation(c)`, with the gate and `c` linear in the input and `h`."""

    def __init__(
        self,
        num_units: int,
        initializer: Any = None,
        forget_bias: float = 1.0,
        activation: Any = tf.tanh,
        reuse: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self._num_units, self._activation = num_units, activation
        self._initializer, self._forget_bias = initializer, forget_bias

    def call(self, inputs: Any, state: Any) -> tuple[Any, Any]:
        """Takes one step."""
        both = linear([inputs, state], 2 * self._num_units, True, None, self._initializer)
        gate, candidate = tf.split(both, 2, axis=1)
        keep = tf.sigmoid(gate + self._forget_bias)
        state = keep * state + (1 - keep) * self._activation(candidate)
        return state, state


class _LayerCell(_OneVector, LayerRNNCell):
    def __init__(
        self, num_units: int, activation: Any = None, reuse: Any = None, name: Any = None, **kw: Any
    ) -> None:
        super().__init__(_reuse=reuse, name=name, **kw)
        self._num_units, self._activation = num_units, activation or tf.tanh


class IndRNNCell(_LayerCell):
    """`h' = activation(x W + u * h + b)`: each unit sees only its own past."""

    def build(self, inputs_shape: Any) -> None:
        """Makes the variables."""
        units = self._num_units
        self._w = self.add_weight("kernel_w", [int(inputs_shape[-1]), units])
        self._u = self.add_weight(
            "kernel_u", [1, units], initializer=tf.random_uniform_initializer(-1, 1)
        )
        self._b = self.add_weight("bias", [units], initializer=tf.zeros_initializer())
        self.built = True

    def call(self, inputs: Any, state: Any) -> tuple[Any, Any]:
        """Takes one step."""
        state = self._activation(inputs @ self._w + state * self._u + self._b)
        return state, state


class SRUCell(_LayerCell):
    """A simple recurrent unit: its gates depend on the input alone."""

    def build(self, inputs_shape: Any) -> None:
        """Makes the variables."""
        units = self._num_units
        self._w = self.add_weight("kernel", [int(inputs_shape[-1]), 4 * units])
        self._b = self.add_weight("bias", [2 * units], initializer=tf.zeros_initializer())
        self.built = True

    def call(self, inputs: Any, state: Any) -> tuple[Any, Any]:
        """Takes one step."""
        units = self._num_units
        candidate, gates, bypass = tf.split(inputs @ self._w, [units, 2 * units, units], axis=1)
        keep, read = tf.split(tf.sigmoid(gates + self._b), 2, axis=1)
        state = keep * state + (1 - keep) * candidate
        return read * self._activation(state) + (1 - read) * bypass, state
