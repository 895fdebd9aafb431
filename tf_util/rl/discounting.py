"""Discounted sums along the time axis of `[batch, time]` tensors.

The sum to the end of a row is the recurrence `y[t] = x[t] + decay[t] * y[t + 1]`. A `tf.scan`
pays some 10 microseconds for each step, so ours steps over blocks of time instead:

1. Sum each block on its own, all blocks at once.
2. Those sums obey the same recurrence, over fewer steps. Solve it by blocks again, or by scan.
3. Each block now knows the sum of all that follows it, and finishes, again all at once.

Nothing is divided or subtracted, so a decay of 0 cuts exactly and one of 1 loses no accuracy.
A decay is either a float64 scalar, or a tensor with the shape and type of `x`.
"""

from __future__ import annotations

from typing import Any

from tf_util.graph.backend import Tensor, tf
from tf_util.nn.conversion import size_of_axis

# The block size at each level. Their product is the stretch of time that one scan step covers.
_CONSTANT_DECAY_BLOCKS = (16, 16)
_VARYING_DECAY_BLOCKS = (8, 8, 4)


def discounted_sum(x: Tensor, decay: Tensor) -> Tensor:
    """Returns `y[t] = x[t] + decay[t] * y[t + 1]`, where `y` is 0 after the last column."""
    sizes = _CONSTANT_DECAY_BLOCKS if _is_constant(decay) else _VARYING_DECAY_BLOCKS
    return _sum_by_blocks(x, decay, sizes)


def windowed_sum(x: Tensor, decay: Tensor, window: int, tail: Tensor) -> Tensor:
    """Returns `window` steps of the recurrence, ending on `tail[t + window]`.

    Sums over spans of 1, 2, 4... steps are joined, so the work grows with `log(window)`.
    """
    result, span = tail, 1
    while span <= window:
        factor = tf.cast(decay, x.dtype)
        if window & span:
            result = x + factor * shift_left(result, span)
        if 2 * span <= window:
            x = x + factor * shift_left(x, span)
            decay = decay * (decay if _is_constant(decay) else shift_left(decay, span))
        span *= 2
    return result


def shift_left(x: Tensor, steps: int = 1) -> Tensor:
    """Returns `x[:, t + steps]` for each `t`, which is 0 after the last column."""
    filler = _at_most(size_of_axis(x, 1), steps)
    return tf.pad(x[:, steps:], [[0, 0], [0, filler]])


def _sum_by_blocks(x: Tensor, decay: Tensor, sizes: tuple[int, ...]) -> Tensor:
    if not sizes:
        return _sum_by_scan(x, decay)
    size = sizes[0]
    batch, time = size_of_axis(x, 0), size_of_axis(x, 1)
    count = time // size + 1

    def to_blocks(rows: Tensor) -> Tensor:
        return tf.reshape(tf.pad(rows, [[0, 0], [0, count * size - time]]), [-1, size])

    def sum_after_each_block(block_sums: Tensor, block_decay: Tensor) -> Tensor:
        if not _is_constant(block_decay):
            block_decay = tf.reshape(block_decay, [batch, count])
        totals = _sum_by_blocks(tf.reshape(block_sums, [batch, count]), block_decay, sizes[1:])
        return tf.reshape(shift_left(totals), [-1])

    if _is_constant(decay):
        blocks = _solve_by_matmul(to_blocks(x), decay, size, sum_after_each_block)
    else:
        blocks = _solve_by_steps(to_blocks(x), to_blocks(decay), size, sum_after_each_block)
    return tf.reshape(blocks, [batch, count * size])[:, :time]


def _solve_by_matmul(blocks: Tensor, decay: Tensor, size: int, sum_after: Any) -> Tensor:
    lag = tf.range(size + 1.0, dtype=tf.float64)[:, None] - tf.range(size, dtype=tf.float64)
    weights = tf.cast(tf.matrix_band_part(decay ** tf.abs(lag), -1, 0), blocks.dtype)
    local = tf.matmul(blocks, weights[:size])
    after = sum_after(local[:, 0], decay**size)
    return local + tf.matmul(after[:, None], weights[size:])


def _solve_by_steps(blocks: Tensor, decay: Tensor, size: int, sum_after: Any) -> Tensor:
    decay = tf.transpose(decay)
    steps = list(zip(tf.unstack(tf.transpose(blocks), size), tf.unstack(decay, size)))

    def run(total: Tensor, steps: Any) -> list[Tensor]:
        totals = []
        for x, factor in reversed(steps):
            total = x + factor * total
            totals.append(total)
        return totals[::-1]

    after = sum_after(run(steps[-1][0], steps[:-1])[0], tf.reduce_prod(decay, axis=0))
    return tf.transpose(tf.stack(run(after, steps)))


def _sum_by_scan(x: Tensor, decay: Tensor) -> Tensor:
    decay = tf.broadcast_to(tf.cast(decay, x.dtype), tf.shape(x))
    totals = tf.scan(
        lambda total, step: step[0] + step[1] * total,
        (tf.transpose(x), tf.transpose(decay)),
        initializer=tf.zeros_like(x[:, 0]),
        back_prop=False,
        reverse=True,
    )
    return tf.transpose(totals)


def _is_constant(decay: Tensor) -> bool:
    return decay.shape.rank == 0


def _at_most(size: int | Tensor, limit: int) -> int | Tensor:
    return tf.minimum(size, limit) if tf.is_tensor(size) else min(size, limit)
