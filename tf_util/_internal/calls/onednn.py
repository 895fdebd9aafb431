"""Chooses, call by call, between TensorFlow's own CPU kernels and oneDNN's.

oneDNN trains a convolutional network up to twice as fast. But it takes longer to set up a small
matrix product than to compute it, and on AVX2 its convolution of a single image is a hundred times
too slow. So the runner starts with oneDNN off, and turns it on only while TensorFlow optimizes the
graph of a large training step, which it does at that call's first run. The choice depends on the
graph and the first batch, never on a timing, so a seeded run still repeats. Outside the runner,
nothing changes.
"""

from __future__ import annotations

import contextlib
import os
import threading
from typing import Any, Iterator, Sequence

import numpy as np

from tf_util._internal import native
from tf_util._internal.caches import cached_on
from tf_util._internal.calls.fetches import Fetches, UnsupportedError, graph_element
from tf_util._internal.calls.route_log import log_route
from tf_util._internal.types import Graph, Operation

# The runner sets this variable if the user has left the choice of oneDNN to it.
_IS_OUR_CHOICE = "TF_UTIL_CHOOSES_ONEDNN"
_MIN_BATCH = 8
_MIN_PRODUCT = 2**24  # Multiplications in one matrix product, such as 256 rows by 256 by 256.
# These start threads that never run a session.
_IDLE_THREADS = ("tensorflow", "tqdm")


@contextlib.contextmanager
def first_run(
    graph: Graph, fetches: Any, feeds: Sequence[Any], values: Sequence[Any]
) -> Iterator[None]:
    """Turns oneDNN on for the block, if that suits this call."""
    may_choose = _IS_OUR_CHOICE in os.environ and _is_alone()
    gradients = _large_gradients(graph, fetches, feeds, values) if may_choose else []
    switch = native.onednn_switch() if gradients else None
    if switch is None or switch.value:
        yield
        return
    log_route(fetches, "uses oneDNN")
    _chosen_for(graph).update(gradients)
    switch.value = True
    try:
        yield
    finally:
        switch.value = False


def is_used_for(ops: Sequence[Operation]) -> bool:
    """Returns whether oneDNN has been turned on for the sake of one of these ops."""
    return not _chosen_for(ops[0].graph).isdisjoint(ops)


def _chosen_for(graph: Graph) -> set[Operation]:
    return cached_on(graph, "onednn", set)


def _is_alone() -> bool:
    """The switch holds for the process, so another thread's first call would get oneDNN too."""
    others = (
        thread for thread in threading.enumerate() if thread is not threading.current_thread()
    )
    return all(type(thread).__module__.startswith(_IDLE_THREADS) for thread in others)


def _large_gradients(
    graph: Graph, fetches: Any, feeds: Sequence[Any], values: Sequence[Any]
) -> list[Operation]:
    """Returns the call's ops that compute, on a batch, a convolution's or wide layer's gradient."""
    rows = max(map(_rows, values), default=0)
    if rows < _MIN_BATCH:
        return []
    try:
        ops = Fetches(graph, fetches, [graph_element(graph, key) for key in feeds]).needed_ops()
    except UnsupportedError:
        return []
    sizes = [op.inputs[0].shape[:1].num_elements() for op in ops if op.type == "Conv2D"]
    if sizes:
        return [] if 1 in sizes else [op for op in ops if op.type == "Conv2DBackpropFilter"]
    # The gradient of a layer's weights is the product with a transposed first factor.
    products = [op for op in ops if op.type == "MatMul" and op.get_attr("transpose_a")]
    return [op for op in products if rows * _size(op) >= _MIN_PRODUCT]


def _size(op: Operation) -> int:
    return op.outputs[0].shape.num_elements() or 0


def _rows(value: Any) -> int:
    is_scalar = getattr(value, "ndim", None) == 0
    return len(value) if isinstance(value, (list, tuple, np.ndarray)) and not is_scalar else 0
