"""The cells of `tf.contrib.rnn`, with 1.15's variable names so that its checkpoints load."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf
import tf_slim
from tf_keras.src.layers.rnn.legacy_cells import GRUCell, LSTMCell, LSTMStateTuple, RNNCell


def linear(
    args: Any,
    output_size: int,
    bias: bool,
    bias_initializer: Any = None,
    kernel_initializer: Any = None,
) -> Any:
    """Joins `[batch, n]` tensors and maps them by the current scope's `kernel` and `bias`."""
    joined = tf.concat(tf.nest.flatten(args), axis=1)
    shape = [int(joined.shape[1]), output_size]
    result = joined @ tf.get_variable("kernel", shape, joined.dtype, kernel_initializer)
    if not bias:
        return result
    initializer = bias_initializer or tf.zeros_initializer()
    return result + tf.get_variable("bias", [output_size], joined.dtype, initializer)


class GRUBlockCellV2(GRUCell):
    """A GRU whose variables are named as `GRUCell`'s are."""

    def __init__(
        self,
        num_units: int | None = None,
        cell_size: int | None = None,
        reuse: Any = None,
        name: str = "gru_cell",
    ) -> None:
        if (num_units is None) == (cell_size is None):
            raise ValueError("Give exactly one of num_units and cell_size.")
        super().__init__(num_units or cell_size, reuse=reuse, name=name)


class GRUBlockCell(GRUBlockCellV2):
    """A GRU with the variables `w_ru`, `b_ru`, `w_c` and `b_c`."""

    def build(self, inputs_shape: Any) -> None:
        """Makes the variables that `GRUCell.call` uses."""
        units = self._num_units
        rows = int(inputs_shape[-1]) + units
        self._gate_kernel = self.add_weight("w_ru", [rows, 2 * units])
        self._gate_bias = self.add_weight("b_ru", [2 * units], initializer=tf.ones_initializer())
        self._candidate_kernel = self.add_weight("w_c", [rows, units])
        self._candidate_bias = self.add_weight("b_c", [units], initializer=tf.zeros_initializer())
        self.built = True


class LSTMBlockCell(LSTMCell):
    """An LSTM. A negative `cell_clip` means no clipping."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        dtype: Any = None,
        reuse: Any = None,
        name: str = "lstm_cell",
    ) -> None:
        super().__init__(
            num_units,
            use_peepholes=use_peephole,
            cell_clip=cell_clip if cell_clip is not None and cell_clip > 0 else None,
            forget_bias=forget_bias,
            reuse=reuse,
            name=name,
            dtype=dtype,
        )

    def call(self, inputs: Any, state: Any) -> tuple[Any, LSTMStateTuple]:
        """Takes one step. As in the fused op of 1.x, the gradient takes no notice of clipping."""
        if self._cell_clip is None:
            return super().call(inputs, state)
        memory, output = state
        gates = tf.concat([inputs, output], axis=1) @ self._kernel + self._bias
        write, candidate, keep, read = tf.split(gates, 4, axis=1)
        if self._use_peepholes:
            write, keep = write + self._w_i_diag * memory, keep + self._w_f_diag * memory
        memory *= tf.sigmoid(keep + self._forget_bias)
        memory += tf.sigmoid(write) * tf.tanh(candidate)
        clipped = tf.clip_by_value(memory, -self._cell_clip, self._cell_clip)
        memory += tf.stop_gradient(clipped - memory)
        if self._use_peepholes:
            read += self._w_o_diag * memory
        output = tf.tanh(memory) * tf.sigmoid(read)
        return output, LSTMStateTuple(memory, output)


class LayerNormBasicLSTMCell(RNNCell):
    """An LSTM that normalizes each gate and its state, with dropout on the candidate."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        input_size: int | None = None,
        activation: Any = tf.tanh,
        layer_norm: bool = True,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
        dropout_keep_prob: Any = 1.0,
        dropout_prob_seed: int | None = None,
        reuse: Any = None,
    ) -> None:
        del input_size  # It had no effect in 1.x either.
        super().__init__(_reuse=reuse)
        self._num_units = num_units
        self._forget_bias = forget_bias
        self._activation = activation
        self._layer_norm = layer_norm
        self._norm_starts = {"gamma": norm_gain, "beta": norm_shift}
        self._keep_prob = dropout_keep_prob
        self._seed = dropout_prob_seed

    @property
    def state_size(self) -> LSTMStateTuple:
        """The widths of the memory and the output."""
        return LSTMStateTuple(self._num_units, self._num_units)

    @property
    def output_size(self) -> int:
        """The width of the output."""
        return self._num_units

    def call(self, inputs: Any, state: Any) -> tuple[Any, LSTMStateTuple]:
        """Takes one step."""
        memory, output = state
        joined = tf.concat([inputs, output], axis=1)
        shape = [int(joined.shape[1]), 4 * self._num_units]
        gates = joined @ tf.get_variable("kernel", shape, joined.dtype)
        if not self._layer_norm:
            gates += tf.get_variable("bias", shape[1:], joined.dtype)
        write, candidate, keep, read = map(
            self._normalize, tf.split(gates, 4, axis=1), ["input", "transform", "forget", "output"]
        )
        candidate = self._activation(candidate)
        if not isinstance(self._keep_prob, float) or self._keep_prob < 1:
            candidate = tf.nn.dropout(candidate, self._keep_prob, seed=self._seed)
        memory = memory * tf.sigmoid(keep + self._forget_bias) + tf.sigmoid(write) * candidate
        memory = self._normalize(memory, "state")
        output = self._activation(memory) * tf.sigmoid(read)
        return output, LSTMStateTuple(memory, output)

    def _normalize(self, x: Any, scope: str) -> Any:
        if not self._layer_norm:
            return x
        with tf.variable_scope(scope):
            for name, start in self._norm_starts.items():
                tf.get_variable(name, [self._num_units], x.dtype, tf.constant_initializer(start))
        return tf_slim.layer_norm(x, reuse=True, scope=scope)
