"""Keeping the variables of all ranks in step."""

from __future__ import annotations

import weakref
from typing import Any, Iterable

import numpy as np

from tf_util.core.backend import tf
from tf_util.core.inspection import static_shape
from tf_util.core.keywords import also_spelled
from tf_util.core.types import Session, Tensor, Variable
from tf_util.distributed.job import communicator
from tf_util.errors import ArgumentError, CallError
from tf_util.graph.flat import dense_gradient, flatten, unflatten
from tf_util.graph.sessions import require_session
from tf_util.graph.variables import assign_values, read_values


@also_spelled(model="grads_and_vars")
def average_gradients(grads_and_vars: list[tuple[Any, Variable]]) -> list[tuple[Any, Variable]]:
    """Replaces each gradient by its mean over all ranks, in place, and returns the list.

    Call it between `compute_gradients` and `apply_gradients`. Each run of the result is one
    all-reduce, so every rank must build it and run it equally often. Sparse gradients become
    dense. A gradient that is None on all ranks stays None; on only some, it counts as zeros.

    >>> w = tf.get_variable("w", initializer=1.0)
    >>> optimizer = tf.train.GradientDescentOptimizer(0.5)
    >>> train = optimizer.apply_gradients(U.average_gradients(optimizer.compute_gradients(w**2)))
    """
    if not isinstance(grads_and_vars, list) or not all(map(_is_pair, grads_and_vars)):
        raise CallError(
            "`grads_and_vars` must be a list of (gradient, variable) pairs, which is changed in "
            f"place, not {grads_and_vars!r:.80}. Pass list(optimizer.compute_gradients(loss))."
        )
    world = communicator()
    if world is None:
        return grads_and_vars
    _check_same_on_all_ranks(world, [variable for _, variable in grads_and_vars])
    has_gradient = world.allgather([gradient is not None for gradient, _ in grads_and_vars])
    indices = np.flatnonzero(np.any(has_gradient, axis=0))
    if len(indices):
        gradients = [dense_gradient(*grads_and_vars[index]) for index in indices]
        means = unflatten(_mean_over_ranks(world, flatten(gradients)), gradients)
        for index, mean in zip(indices, means):
            grads_and_vars[index] = (mean, grads_and_vars[index][1])
    return grads_and_vars


def broadcast_variables(
    var_list: Iterable[Variable] | None = None, sess: Session | None = None
) -> None:
    """Gives every rank the values of rank 0, at once; by default, of all global variables."""
    sess = require_session(sess, "broadcast_variables")
    if var_list is None:
        var_list = sess.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
    variables = list(var_list)
    world = communicator()
    if world is None:
        return
    _check_same_on_all_ranks(world, variables)
    values = world.bcast(read_values(variables, sess) if world.rank == 0 else None)
    if world.rank:
        assign_values(variables, values, sess)


def _is_pair(item: Any) -> bool:
    return isinstance(item, (tuple, list)) and len(item) == 2


def _check_same_on_all_ranks(world: Any, variables: list[Variable]) -> None:
    layouts = world.allgather([(v.dtype.base_dtype.name, static_shape(v)) for v in variables])
    for rank, layout in enumerate(layouts):
        if layout != layouts[0]:
            raise ArgumentError(
                f"The variables of rank {rank} are {layout}, but those of rank 0 are "
                f"{layouts[0]}. Build the same model on every rank."
            )


def _mean_over_ranks(world: Any, vector: Tensor) -> Tensor:
    if vector.dtype.size < tf.float32.size:  # MPI has no half floats.
        vector = tf.cast(vector, tf.float32)
    # With a channel of its own, this op cannot be matched with another that runs beside it.
    channel = world.Dup()
    weakref.finalize(vector.graph, channel.Free).atexit = False

    def all_reduce(local: np.ndarray) -> np.ndarray:
        total = np.empty_like(local)
        channel.Allreduce(local, total)
        total /= channel.size
        return total

    mean = tf.py_func(all_reduce, [vector], vector.dtype, name="average_gradients")
    mean.set_shape(vector.shape)
    return mean
