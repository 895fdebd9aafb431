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
from tf_util._internal.calls.allow_list import CALLING_OPS
from tf_util._internal.calls.fetches import Fetches, UnsupportedError, graph_element
from tf_util._internal.types import Graph, Operation

# The runner sets this variable if the user has left the choice of oneDNN to it.
_IS_OUR_CHOICE = "TF_UTIL_CHOOSES_ONEDNN"
_RELUS = ("Relu", "Relu6")
_MIN_BATCH = 8
_MIN_PRODUCT = 2**24  # Multiplications in one matrix product, such as 256 rows by 256 by 256.
# These start threads that never run a session.
_IDLE_THREADS = ("tensorflow", "tqdm")


def extra_targets(
    graph: Graph, fetches: Any, feeds: Sequence[Any], values: Sequence[Any]
) -> list[Operation]:
    """Returns the ops that a call must add to its targets to use oneDNN, or none if it should not.

    The call runs them anyway. Naming them gives it an executor that no other call shares. It also
    keeps each ReLU from being fused with the op before it, as oneDNN's ReLU turns NaN into zero,
    which would hide that training has diverged.
    """
    rows = max(map(_rows, values), default=0) if _IS_OUR_CHOICE in os.environ else 0
    if rows < _MIN_BATCH or not _is_alone():
        return []
    try:
        fed = [graph_element(graph, key) for key in feeds]
        ops = Fetches(graph, fetches, fed).needed_ops()
    except UnsupportedError:
        return []
    gradients = _large_gradients(ops, rows)
    if not gradients or native.onednn_switch() is None:
        return []
    fed_names = {tensor.name for tensor in fed}
    inputs = [op.inputs[0] for op in ops if op.type in _RELUS]
    targets = gradients + [tensor.op for tensor in inputs if tensor.name not in fed_names]
    # An op in a branch, a loop or a function cannot be a target.
    if any(op.type in CALLING_OPS for op in ops) or not all(map(graph.is_fetchable, targets)):
        return []
    return list(dict.fromkeys(targets))


@contextlib.contextmanager
def enabled() -> Iterator[None]:
    """Gives oneDNN's kernels to the executors that TensorFlow builds in this block."""
    switch: Any = native.onednn_switch()
    before, switch.value = switch.value, True
    try:
        yield
    finally:
        switch.value = before


def _is_alone() -> bool:
    """The switch holds for the process, so another thread's first call would get oneDNN too."""
    others = (
        thread for thread in threading.enumerate() if thread is not threading.current_thread()
    )
    return all(type(thread).__module__.startswith(_IDLE_THREADS) for thread in others)


def _large_gradients(ops: Sequence[Operation], rows: int) -> list[Operation]:
    """Returns the ops that compute, on a batch, a convolution's or a wide layer's gradient."""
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
