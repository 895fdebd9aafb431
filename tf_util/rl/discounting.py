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

from typing import Any, Callable, Sequence

from tf_util.core.backend import tf
from tf_util.core.types import Tensor
from tf_util.nn.conversion import size_of_axis

# Maps each block's own sum and its whole decay to the sum of everything after that block.
SumAfter = Callable[[Tensor, Tensor], Tensor]

# Steps in a block, level by level. Their product is the time that one step of the scan covers.
_STEPPED_BLOCKS = (8, 8, 8)
_OUTER_MATMUL_BLOCK = 32
# Of these the one that needs least padding is used: with none, two copies of the data are saved.
_INNER_MATMUL_BLOCKS = (32, 40, 25, 30, 28, 16)


def discounted_sum(x: Tensor, decay: Tensor) -> Tensor:
    """Returns `y[t] = x[t] + decay[t] * y[t + 1]`, where `y` is 0 after the last column."""
    sizes: Sequence[Any] = _STEPPED_BLOCKS
    if _is_constant(decay):
        sizes = (_best_fit(size_of_axis(x, 1), _INNER_MATMUL_BLOCKS), _OUTER_MATMUL_BLOCK)
    result = _sum_by_blocks(x, decay, sizes)
    result.set_shape(x.shape)
    return result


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
    return tf.concat([x[:, steps:], tf.zeros_like(x[:, :steps])], axis=1)


def _sum_by_blocks(x: Tensor, decay: Tensor, sizes: Sequence[Any]) -> Tensor:
    if not sizes:
        return _sum_by_scan(x, decay)
    batch, time, size = size_of_axis(x, 0), size_of_axis(x, 1), sizes[0]
    count = (time + size - 1) // size
    if len(sizes) == 1:  # A scan refuses to take no steps.
        count = tf.maximum(count, 1) if tf.is_tensor(count) else max(count, 1)

    def to_blocks(rows: Tensor) -> Tensor:
        return tf.reshape(tf.pad(rows, [[0, 0], [0, count * size - time]]), [-1, size])

    def sum_after(block_sums: Tensor, block_decay: Tensor) -> Tensor:
        if not _is_constant(block_decay):
            block_decay = tf.reshape(block_decay, [batch, count])
        totals = _sum_by_blocks(tf.reshape(block_sums, [batch, count]), block_decay, sizes[1:])
        return tf.reshape(shift_left(totals), [-1])

    if _is_constant(decay):
        blocks = _solve_by_matmul(to_blocks(x), decay, size, sum_after)
    else:
        blocks = _solve_by_steps(to_blocks(x), to_blocks(decay), size, sum_after)
    return tf.reshape(blocks, [batch, count * size])[:, :time]


def _solve_by_matmul(blocks: Tensor, decay: Tensor, size: Any, sum_after: SumAfter) -> Tensor:
    """Solves `[blocks, size]` with one decay, whose powers make a triangular matrix."""
    steps = tf.range(size + 1)
    powers = decay ** tf.cast(steps, tf.float64)
    lags = tf.abs(steps[:, None] - steps[:-1])
    weights = tf.matrix_band_part(tf.gather(tf.cast(powers, blocks.dtype), lags), -1, 0)
    after = sum_after(tf.matmul(blocks, weights[:-1, :1]), powers[-1])
    return tf.matmul(tf.concat([blocks, after[:, None]], axis=1), weights)


def _solve_by_steps(blocks: Tensor, decay: Tensor, size: int, sum_after: SumAfter) -> Tensor:
    """Solves `[blocks, size]` with a decay for each step, by an unrolled loop over the steps."""
    decay = tf.transpose(decay)
    steps = list(zip(tf.unstack(tf.transpose(blocks), size), tf.unstack(decay, size)))

    def run_backwards(steps: list[tuple[Tensor, Tensor]], total: Tensor) -> list[Tensor]:
        totals = []
        for x, factor in reversed(steps):
            total = x + factor * total
            totals.append(total)
        return totals[::-1]

    block_sums = run_backwards(steps[:-1], steps[-1][0])[0]
    after = sum_after(block_sums, tf.reduce_prod(decay, axis=0))
    return tf.transpose(tf.stack(run_backwards(steps, after)))


def _sum_by_scan(x: Tensor, decay: Tensor) -> Tensor:
    factor = tf.cast(decay, x.dtype)
    if _is_constant(decay):
        steps, step = tf.transpose(x), lambda total, x: x + factor * total
    else:
        steps = (tf.transpose(x), tf.transpose(factor))
        step = lambda total, pair: pair[0] + pair[1] * total  # noqa: E731
    return tf.transpose(tf.scan(step, steps, tf.zeros_like(x[:, 0]), reverse=True))


def _best_fit(time: Any, sizes: Sequence[int]) -> Any:
    """Returns the block size that leaves the least padding after `time` steps."""
    if tf.is_tensor(time):
        return tf.gather(sizes, tf.argmin(-time % tf.constant(sizes)))
    return min(sizes, key=lambda size: -time % size)


def _is_constant(decay: Tensor) -> bool:
    return decay.shape.rank == 0
