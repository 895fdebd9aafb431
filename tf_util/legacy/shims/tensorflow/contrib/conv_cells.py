"""The convolutional LSTMs of `tf.contrib.rnn`."""

from __future__ import annotations

from typing import Any, Sequence

import tensorflow.compat.v1 as tf
from tf_keras.src.layers.rnn.legacy_cells import LSTMStateTuple, RNNCell


class ConvLSTMCell(RNNCell):
    """An LSTM over `[batch, *input_shape]` whose gates are one convolution of input and output."""

    def __init__(
        self,
        conv_ndims: int,
        input_shape: Sequence[int],
        output_channels: int,
        kernel_shape: Sequence[int],
        use_bias: bool = True,
        skip_connection: bool = False,
        forget_bias: float = 1.0,
        initializers: Any = None,
        name: str = "conv_lstm_cell",
    ) -> None:
        del initializers  # It had no effect in 1.x either.
        super().__init__(name=name)
        *self._grid, self._input_channels = input_shape
        if len(self._grid) != conv_ndims:
            raise ValueError(f"input_shape {input_shape} does not fit conv_ndims={conv_ndims}.")
        self._channels = output_channels
        self._kernel_shape = tuple(kernel_shape)
        self._use_bias = use_bias
        self._skips = skip_connection
        self._forget_bias = forget_bias

    @property
    def state_size(self) -> LSTMStateTuple:
        """The shapes of the memory and the output."""
        shape = tf.TensorShape([*self._grid, self._channels])
        return LSTMStateTuple(shape, shape)

    @property
    def output_size(self) -> Any:
        """The shape of the output, which holds the input too after a skip connection."""
        return tf.TensorShape([*self._grid, self._channels + self._skips * self._input_channels])

    def call(self, inputs: Any, state: Any) -> tuple[Any, LSTMStateTuple]:
        """Takes one step."""
        memory, output = state
        joined = tf.concat([inputs, output], axis=-1)
        shape = [*self._kernel_shape, int(joined.shape[-1]), 4 * self._channels]
        gates = tf.nn.convolution(joined, tf.get_variable("kernel", shape, joined.dtype), "SAME")
        if self._use_bias:
            gates += tf.get_variable("biases", shape[-1:], joined.dtype, tf.zeros_initializer())
        write, candidate, keep, read = tf.split(gates, 4, axis=-1)
        kept = memory * tf.sigmoid(keep + self._forget_bias)
        memory = kept + tf.sigmoid(write) * tf.tanh(candidate)
        output = tf.tanh(memory) * tf.sigmoid(read)
        if self._skips:
            output = tf.concat([output, inputs], axis=-1)
        return output, LSTMStateTuple(memory, output)


class Conv1DLSTMCell(ConvLSTMCell):
    """`ConvLSTMCell` over one axis."""

    def __init__(self, name: str = "conv_1d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(1, name=name, **kwargs)


class Conv2DLSTMCell(ConvLSTMCell):
    """`ConvLSTMCell` over two axes."""

    def __init__(self, name: str = "conv_2d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(2, name=name, **kwargs)


class Conv3DLSTMCell(ConvLSTMCell):
    """`ConvLSTMCell` over three axes."""

    def __init__(self, name: str = "conv_3d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(3, name=name, **kwargs)
