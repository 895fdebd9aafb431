"""Flat and clipped gradients."""

from __future__ import annotations

import logging
import numbers
from typing import Any, Callable, Iterable

from tf_util.errors import ArgumentError
from tf_util.graph.backend import Operation, Tensor, Variable, tf
from tf_util.graph.flat import flatten, variable_list
from tf_util.graph.shapes import name_of


def flatgrad(loss: Tensor, var_list: Iterable[Variable], clip_norm: Any = None) -> Tensor:
    """Returns the gradient of `loss` as one vector, laid out as by `GetFlat`.

    A variable that `loss` does not use gives zeros. With `clip_norm`, each variable's gradient g
    becomes g * min(1, clip_norm / |g|).

    >>> v = tf.get_variable("v", initializer=[1.0, 2.0])
    >>> U.initialize()
    >>> U.eval(U.flatgrad(tf.reduce_sum(v**2), [v])).tolist()
    [2.0, 4.0]
    """
    _check_limit(clip_norm, "clip_norm")
    gradients = _dense_gradients(loss, var_list)
    if clip_norm is not None:
        gradients = [tf.clip_by_norm(gradient, clip_norm) for gradient in gradients]
    return flatten(gradients)


def flat_grad(loss: Tensor, var_list: Iterable[Variable], grad_ys: Any = None) -> Tensor:
    """Returns the gradient of sum(grad_ys * loss) as one vector, laid out as by `flatgrad`."""
    return flatten(_dense_gradients(loss, var_list, grad_ys))


def minimize_with_grad_clipping(
    optimizer: Any, loss: Tensor, var_list: Iterable[Variable] | None, clip: Any
) -> Operation:
    """Returns a train op that clips each gradient element to `[-clip, clip]`; None does not clip.

    A variable without a gradient is skipped.
    """
    _check_limit(clip, "clip")
    return _minimize(optimizer, loss, var_list, clip, lambda g: tf.clip_by_value(g, -clip, clip))


def minimize_and_clip(
    optimizer: Any, objective: Tensor, var_list: Iterable[Variable] | None, clip_val: Any = 10
) -> Operation:
    """Returns a train op that clips each variable's gradient to norm `clip_val`.

    None does not clip. A variable without a gradient is skipped.
    """
    _check_limit(clip_val, "clip_val")
    return _minimize(
        optimizer, objective, var_list, clip_val, lambda g: tf.clip_by_norm(g, clip_val)
    )


def gradient_add(grad_1: Any, grad_2: Any, param: Variable, verbose: int = 0) -> Tensor | None:
    """Returns the sum of two gradients of `param`, of which either or both may be None."""
    if verbose > 1:
        logging.getLogger("tf_util").info("Gradients of %s: %s, %s", name_of(param), grad_1, grad_2)
    if grad_1 is None or grad_2 is None:
        return grad_2 if grad_1 is None else grad_1
    return tf.add(grad_1, grad_2)


def dense_gradient(gradient: Any, variable: Variable) -> Tensor:
    """Returns a gradient as a plain tensor: zeros for None, and sparse rows added up."""
    if gradient is None:
        return tf.zeros_like(variable)
    dense = tf.convert_to_tensor(gradient)
    dense.set_shape(variable.shape)
    return dense


def _dense_gradients(loss: Tensor, var_list: Iterable[Variable], grad_ys: Any = None) -> list[Any]:
    variables = variable_list(var_list)
    gradients = tf.gradients(loss, variables, grad_ys)
    return [dense_gradient(gradient, v) for gradient, v in zip(gradients, variables)]


def _check_limit(limit: Any, name: str) -> None:
    if isinstance(limit, numbers.Real) and not float(limit) >= 0:
        raise ArgumentError(f"`{name}` must be at least 0, or None for no clipping, not {limit}.")


def _minimize(
    optimizer: Any, loss: Tensor, var_list: Any, limit: Any, clip: Callable[[Tensor], Tensor]
) -> Operation:
    variables = None if var_list is None else variable_list(var_list)
    pairs = optimizer.compute_gradients(loss, var_list=variables)
    if limit is not None:
        pairs = [(_clipped(gradient, clip), variable) for gradient, variable in pairs]
    return optimizer.apply_gradients(pairs)


def _clipped(gradient: Any, clip: Callable[[Tensor], Tensor]) -> Any:
    if not isinstance(gradient, tf.IndexedSlices):
        return None if gradient is None else clip(gradient)
    # A row that was gathered twice has two slices. The limit is on their sum.
    rows, positions = tf.unique(gradient.indices)
    summed = tf.unsorted_segment_sum(gradient.values, positions, tf.size(rows))
    return tf.IndexedSlices(clip(summed), rows, gradient.dense_shape)
