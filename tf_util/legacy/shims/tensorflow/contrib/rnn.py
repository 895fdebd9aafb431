"""The wrappers and stacked networks of `tf.contrib.rnn`."""

from __future__ import annotations

from typing import Any, Callable, Sequence

import tensorflow.compat.v1 as tf
from tf_keras.src.layers.rnn.legacy_cells import RNNCell

from tf_util.legacy.shims.tensorflow.contrib.cells import linear


class _Projection(RNNCell):
    def __init__(self, cell: Any, size: int, activation: Any, reuse: Any) -> None:
        super().__init__(_reuse=reuse)
        self._cell = cell
        self._size = size
        self._activation = activation or tf.identity

    @property
    def state_size(self) -> Any:
        return self._cell.state_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        return self._cell.zero_state(batch_size, dtype)

    def _project(self, x: Any) -> Any:
        return self._activation(linear(x, self._size, bias=True))


class InputProjectionWrapper(_Projection):
    """Puts a dense layer in front of a cell."""

    def __init__(
        self,
        cell: Any,
        num_proj: int,
        activation: Any = None,
        input_size: int | None = None,
        reuse: Any = None,
    ) -> None:
        del input_size  # It had no effect in 1.x either.
        super().__init__(cell, num_proj, activation, reuse)

    @property
    def output_size(self) -> Any:
        """The width of the cell's output."""
        return self._cell.output_size

    def call(self, inputs: Any, state: Any) -> tuple[Any, Any]:
        """Takes one step."""
        return self._cell(self._project(inputs), state)


class OutputProjectionWrapper(_Projection):
    """Puts a dense layer behind a cell."""

    def __init__(
        self, cell: Any, output_size: int, activation: Any = None, reuse: Any = None
    ) -> None:
        super().__init__(cell, output_size, activation, reuse)

    @property
    def output_size(self) -> int:
        """The width of the dense layer."""
        return self._size

    def call(self, inputs: Any, state: Any) -> tuple[Any, Any]:
        """Takes one step."""
        output, state = self._cell(inputs, state)
        return self._project(output), state


class EmbeddingWrapper(InputProjectionWrapper):
    """Puts a table look-up of integer inputs in front of a cell."""

    def __init__(
        self,
        cell: Any,
        embedding_classes: int,
        embedding_size: int,
        initializer: Any = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(cell, embedding_size, reuse=reuse)
        self._classes, self._initializer = embedding_classes, initializer

    def call(self, inputs: Any, state: Any) -> tuple[Any, Any]:
        """Takes one step."""
        unit_variance = tf.random_uniform_initializer(-(3**0.5), 3**0.5)
        initializer = self._initializer or tf.get_variable_scope().initializer or unit_variance
        dtype = tf.nest.flatten(state)[0].dtype
        table = tf.get_variable("embedding", [self._classes, self._size], dtype, initializer)
        return self._cell(tf.nn.embedding_lookup(table, tf.reshape(inputs, [-1])), state)


def stack_bidirectional_rnn(
    cells_fw: Sequence[Any],
    cells_bw: Sequence[Any],
    inputs: Sequence[Any],
    initial_states_fw: Sequence[Any] | None = None,
    initial_states_bw: Sequence[Any] | None = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[Any, tuple[Any, ...], tuple[Any, ...]]:
    """Runs bidirectional layers over a list of steps; returns outputs and both final states."""

    def layer(forward: Any, backward: Any, x: Any, *states: Any) -> Any:
        options = (dtype, sequence_length, tf.get_variable_scope())
        return tf.nn.static_bidirectional_rnn(forward, backward, x, *states, *options)

    return _stack(layer, cells_fw, cells_bw, inputs, initial_states_fw, initial_states_bw, scope)


def stack_bidirectional_dynamic_rnn(
    cells_fw: Sequence[Any],
    cells_bw: Sequence[Any],
    inputs: Any,
    initial_states_fw: Sequence[Any] | None = None,
    initial_states_bw: Sequence[Any] | None = None,
    dtype: Any = None,
    sequence_length: Any = None,
    parallel_iterations: int | None = None,
    time_major: bool = False,
    scope: Any = None,
    swap_memory: bool = False,
) -> tuple[Any, tuple[Any, ...], tuple[Any, ...]]:
    """Runs bidirectional layers over one tensor; returns outputs and both final states."""

    def layer(forward: Any, backward: Any, x: Any, *states: Any) -> Any:
        options = (dtype, parallel_iterations, swap_memory, time_major)
        outputs, finals = tf.nn.bidirectional_dynamic_rnn(
            forward, backward, x, sequence_length, *states, *options
        )
        return (tf.concat(outputs, axis=2), *finals)

    return _stack(layer, cells_fw, cells_bw, inputs, initial_states_fw, initial_states_bw, scope)


def _stack(
    layer: Callable[..., Any],
    cells_fw: Sequence[Any],
    cells_bw: Sequence[Any],
    x: Any,
    states_fw: Sequence[Any] | None,
    states_bw: Sequence[Any] | None,
    scope: Any,
) -> tuple[Any, tuple[Any, ...], tuple[Any, ...]]:
    unset = [None] * len(cells_fw)
    columns = (cells_fw, cells_bw, states_fw or unset, states_bw or unset)
    if not cells_fw or len({len(column) for column in columns}) > 1:
        raise ValueError("Give one or more cells_fw, and as many cells_bw and initial states.")
    finals = []
    with tf.variable_scope(scope or "stack_bidirectional_rnn"):
        for depth, (forward, backward, *states) in enumerate(zip(*columns)):
            with tf.variable_scope(f"cell_{depth}"):
                x, *final = layer(forward, backward, x, *states)
            finals.append(final)
    finals_fw, finals_bw = zip(*finals)
    return x, finals_fw, finals_bw
