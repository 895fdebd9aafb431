"""Returns and advantages over `[batch, time]` tensors.

All of them take float32 or float64 and unknown dimensions, stop the gradient, and raise at run
time if the result holds NaN or infinity. `discount` and the lambdas are numbers in [0, 1], scalar
tensors, or rank-2 tensors that broadcast to `[batch, time]`.

Where there is a `length`, each row is one episode that ends after `length` steps. What follows
is padding: it may hold anything, NaN included, and the result is 0 there.
"""

from __future__ import annotations

import numbers

import numpy as np

from tf_util.core.backend import tf
from tf_util.core.inspection import static_shape
from tf_util.core.types import Tensor
from tf_util.errors import ArgumentError
from tf_util.nn.conversion import as_floats, as_type, require_fraction, require_rank, size_of_axis
from tf_util.rl.discounting import discounted_sum, shift_left, windowed_sum

_MASK_PIECE = 64


def discounted_return(reward: Tensor, length: Tensor, discount: float) -> Tensor:
    """Returns the Monte Carlo return, `G[t] = reward[t] + discount * G[t + 1]`.

    Args:
        reward: `[batch, time]`.
        length: `[batch]` integer episode lengths.
        discount: The discount for each step.

    >>> U.discounted_return([[1.0, 1.0, 1.0]], [2], 0.5).eval().tolist()
    [[1.5, 1.0, 0.0]]
    """
    with tf.name_scope("discounted_return"):
        (reward,) = _without_padding(length, reward=reward)
        return _checked(discounted_sum(reward, _rate(discount, "discount", reward)), "return")


def fixed_step_return(
    reward: Tensor, value: Tensor, length: Tensor, discount: float, window: int
) -> Tensor:
    """Returns the n-step return: `window` discounted rewards, then the discounted value.

    That is `sum(discount ** k * reward[t + k] for k in range(window))` plus
    `discount ** window * value[t + window]`, where both are 0 after the episode's end.

    Args:
        reward: `[batch, time]`.
        value: `[batch, time]` values of the states that the actions were taken in.
        length: `[batch]` integer episode lengths.
        discount: The discount for each step.
        window: A Python integer. With 0, the result is the value.

    >>> U.fixed_step_return([[1.0, 1.0, 1.0]], [[10.0, 20.0, 30.0]], [3], 0.5, 1).eval().tolist()
    [[11.0, 16.0, 1.0]]
    """
    if not isinstance(window, numbers.Integral) or window < 0:
        raise ArgumentError(f"`window` must be an integer of at least 0, not {window!r}.")
    with tf.name_scope("fixed_step_return"):
        reward, value = _without_padding(length, reward=reward, value=value)
        rate = _rate(discount, "discount", reward)
        return _checked(windowed_sum(reward, rate, int(window), value), "return")


def lambda_return(
    reward: Tensor, value: Tensor, length: Tensor, discount: float, lambda_: float
) -> Tensor:
    """Returns the TD(lambda) return, a blend of all n-step returns.

    That is `G[t] = reward[t] + discount * ((1 - lambda_) * value[t + 1] + lambda_ * G[t + 1])`.

    Args:
        reward: `[batch, time]`.
        value: `[batch, time]` values of the states that the actions were taken in.
        length: `[batch]` integer episode lengths.
        discount: The discount for each step.
        lambda_: 0 gives the one-step return, and 1 the Monte Carlo return.
    """
    with tf.name_scope("lambda_return"):
        reward, value = _without_padding(length, reward=reward, value=value)
        rate, trace = _rate(discount, "discount", reward), _rate(lambda_, "lambda_", reward)
        target = reward + _times(_product(rate, 1 - trace), shift_left(value))
        return _checked(discounted_sum(target, _product(rate, trace)), "return")


def lambda_advantage(
    reward: Tensor, value: Tensor, length: Tensor, discount: float, gae_lambda: float = 1.0
) -> Tensor:
    """Returns the generalized advantage estimate (GAE) for one episode in each row.

    That is `A[t] = delta[t] + discount * gae_lambda * A[t + 1]`, where
    `delta[t] = reward[t] + discount * value[t + 1] - value[t]`. The value after an episode's last
    step is 0, so for episodes cut by a time limit, use `generalized_advantage`.

    Args:
        reward: `[batch, time]`.
        value: `[batch, time]` values of the states that the actions were taken in.
        length: `[batch]` integer episode lengths.
        discount: The discount for each step.
        gae_lambda: 0 gives the one-step TD error, and 1 the Monte Carlo return minus the value.

    >>> U.lambda_advantage([[1.0, 1.0, 1.0]], [[10.0, 20.0, 30.0]], [3], 0.5, 0.5).eval().tolist()
    [[-1.8125, -11.25, -29.0]]
    """
    with tf.name_scope("lambda_advantage"):
        reward, value = _without_padding(length, reward=reward, value=value)
        rate, trace = _rate(discount, "discount", reward), _rate(gae_lambda, "gae_lambda", reward)
        delta = reward + _times(rate, shift_left(value)) - value
        return _checked(discounted_sum(delta, _product(rate, trace)), "advantage")


def generalized_advantage(
    reward: Tensor,
    value: Tensor,
    next_value: Tensor,
    terminated: Tensor,
    truncated: Tensor,
    discount: float,
    gae_lambda: float,
) -> Tensor:
    """Returns the generalized advantage estimate (GAE) for rows that hold several episodes.

    That is `A[t] = delta[t] + discount * gae_lambda * A[t + 1]`, where
    `delta[t] = reward[t] + discount * next_value[t] - value[t]`. `A[t + 1]` counts as 0 after a
    step that ends an episode and after the last column. Add `value` to get the critic's targets.

    Args:
        reward: `[batch, time]`, as are the next four.
        value: The values of the states that the actions were taken in.
        next_value: The values of the states that the actions led to. At a truncated step that is
            the episode's final state, not the first of the next episode.
        terminated: True or nonzero where the episode truly ended. `next_value` is ignored there.
        truncated: True or nonzero where it was only cut short, as by a time limit. The future
            still has worth, so the step bootstraps from `next_value`, unless it also terminated.
        discount: The discount for each step.
        gae_lambda: 0 gives the one-step TD error, and 1 the Monte Carlo return minus the value.

    >>> rollout = dict(reward=[[1.0, 5.0]], value=[[0.0, 0.0]], next_value=[[10.0, 0.0]])
    >>> U.generalized_advantage(
    ...     **rollout, terminated=[[0, 0]], truncated=[[1, 0]], discount=0.9, gae_lambda=0.95
    ... ).eval().tolist()
    [[10.0, 5.0]]
    """
    with tf.name_scope("generalized_advantage"):
        reward, value, next_value = as_floats(reward, value, next_value)
        reward, value, next_value, terminated, truncated = _same_shape(
            reward=reward,
            value=value,
            next_value=next_value,
            terminated=as_type(terminated, tf.bool),
            truncated=as_type(truncated, tf.bool),
        )
        rate, trace = _rate(discount, "discount", reward), _rate(gae_lambda, "gae_lambda", reward)
        alive = 1 - tf.cast(terminated, reward.dtype)
        delta = _times(rate, _masked(next_value, alive)) + reward - value
        decay = _times(_product(rate, trace), (1 - tf.cast(truncated, reward.dtype)) * alive)
        return _checked(discounted_sum(delta, decay), "advantage")


def _without_padding(length: Tensor, **sequences: Tensor) -> list[Tensor]:
    """Returns the sequences as float tensors that are 0 from each row's length on."""
    tensors = _same_shape(**dict(zip(sequences, as_floats(*sequences.values()))))
    length = as_type(length, tf.int32)
    require_rank(length, "length", "batch")
    if not length.shape.is_compatible_with(tensors[0].shape[:1]):
        raise ArgumentError(
            f"`length` has shape {static_shape(length)} and `reward` {static_shape(tensors[0])}. "
            "Give one length for each row."
        )
    in_episode = _sequence_mask(length, like=tensors[0])
    return [_masked(tensor, in_episode) for tensor in tensors]


def _sequence_mask(length: Tensor, like: Tensor) -> Tensor:
    """Returns `tf.sequence_mask`, but copied from ready-made pieces, which is twice as quick."""
    batch, time = size_of_axis(like, 0), size_of_axis(like, 1)
    count = (time + _MASK_PIECE - 1) // _MASK_PIECE
    pieces = tf.constant(np.tri(_MASK_PIECE + 1, _MASK_PIECE, -1), like.dtype)
    steps_left = tf.reshape(length, [batch, 1]) - tf.range(count) * _MASK_PIECE
    mask = tf.gather(pieces, tf.clip_by_value(steps_left, 0, _MASK_PIECE))
    return tf.reshape(mask, [batch, count * _MASK_PIECE])[:, :time]


def _same_shape(**sequences: Tensor) -> list[Tensor]:
    """Checks that the sequences have one `[batch, time]` shape, so that none is broadcast."""
    shape = tf.TensorShape([None, None])
    for argument, tensor in sequences.items():
        require_rank(tensor, argument, "batch", "time")
        if not shape.is_compatible_with(tensor.shape):
            raise ArgumentError(
                f"`{argument}` has shape {static_shape(tensor)}, but must have the shape of "
                f"`reward`, {shape.as_list()}."
            )
        shape = shape.merge_with(tensor.shape)
    tensors, checks = list(sequences.values()), []
    if len(tensors) > 1 and not all(tensor.shape.is_fully_defined() for tensor in tensors):
        shapes = tf.stack([tf.shape(tensor) for tensor in tensors])
        message = f"{', '.join(sequences)} must have one shape, but have"
        is_same = tf.reduce_all(tf.equal(shapes, shapes[0]))
        checks.append(tf.Assert(is_same, [message, shapes], summarize=2 * len(tensors)))
    with tf.control_dependencies(checks):
        return [tf.ensure_shape(tensor, shape) for tensor in tensors]


def _rate(rate: float | Tensor, argument: str, like: Tensor) -> Tensor:
    """Returns a discount or lambda as a float64 scalar, or with the shape and type of `like`."""
    require_fraction(rate, argument)
    rate = as_type(rate, tf.float64)
    if rate.shape.rank == 0:
        return rate
    if rate.shape.rank not in (None, 2):
        raise ArgumentError(
            f"`{argument}` has shape {static_shape(rate)}. It must be a scalar, [batch, 1] for a "
            "value in each row, or [batch, time]."
        )
    return tf.broadcast_to(tf.cast(rate, like.dtype), tf.shape(like))


def _product(rate: Tensor, other: Tensor) -> Tensor:
    """Multiplies two results of `_rate`, giving another."""
    return _times(rate, other) if rate.shape.rank == 0 else _times(other, rate)


def _times(rate: Tensor, x: Tensor) -> Tensor:
    return tf.cast(rate, x.dtype) * x


def _masked(x: Tensor, mask: Tensor) -> Tensor:
    """Returns `x * mask`, which is 0 where `mask` is, even if `x` is NaN there."""
    return tf.math.multiply_no_nan(x, mask)


def _checked(result: Tensor, what: str) -> Tensor:
    message = f"The {what} is not finite; check the rewards and values"
    # NaN and infinity survive a sum, and summing is several times quicker than checking each.
    total = tf.reduce_sum(tf.cast(result, tf.float32) if result.dtype.size < 4 else result)
    with tf.control_dependencies([tf.check_numerics(total, message)]):
        return tf.stop_gradient(tf.identity(result))
