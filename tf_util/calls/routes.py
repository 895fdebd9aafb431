"""Chooses how a prepared call runs: on the calling thread, in the pool, or by `Session.run`."""

from __future__ import annotations

import statistics
import time
from typing import Any, Callable, Optional

from tf_util.calls.denormals import flushing_denormals
from tf_util.calls.feeds import Feeds
from tf_util.calls.fetches import Fetches
from tf_util.calls.native import NativeSession

Route = Optional[Callable[..., Any]]  # None stands for `Session.run`.

# A callable's results must be copied. Past this size that costs more than the callable saves.
MOST_COPIED_BYTES = 1 << 20

_TRIAL_CALLS = 9
_HEAVY_SECONDS = 0.01
_PYTHON_OPS = {"PyFunc", "PyFuncStateless", "EagerPyFunc"}
_MOVING_OPS = {
    *("VariableV2", "VarHandleOp", "ReadVariableOp", "Assign", "AssignVariableOp"),
    *("Const", "Identity", "NoOp", "Reshape", "ConcatV2", "SplitV"),
}


class Routes(dict):
    """Maps the scale of the fed data to the quickest route for one call in one session.

    The calling thread saves a hand-over to the pool, but runs no two ops at once. That is always
    right in a one-thread session. Otherwise the first calls of each scale are timed on both
    routes, so a function that is light on one row and heavy on a batch gets the best of each.
    """

    def __init__(self, native: NativeSession, feeds: Feeds, fetches: Fetches) -> None:
        super().__init__()
        self._native = native
        self._feeds = feeds
        self._fetches = fetches
        self._callables: dict[bool, Route] = {}
        op_types = {op.type for op in fetches.needed_ops()}
        # A timeout cannot stop the calling thread, and a py_func there would swallow Ctrl-C.
        self._needs_pool = native.has_timeout or bool(op_types & _PYTHON_OPS)
        self._does_arithmetic = bool(op_types - _MOVING_OPS)
        known_bytes = sum((t.shape.num_elements() or 0) * t.dtype.size for t in fetches.tensors)
        has_work = bool(fetches.tensors or fetches.targets)
        self._is_worthwhile = has_work and known_bytes <= MOST_COPIED_BYTES

    def __missing__(self, scale: int) -> Route:
        if not self._is_worthwhile:
            route = None
        elif self._needs_pool or self._native.has_one_thread:
            route = self._callable(on_calling_thread=not self._needs_pool)
        else:
            route = self._trial(scale)
        self[scale] = route
        return route

    def _callable(self, on_calling_thread: bool) -> Route:
        if on_calling_thread not in self._callables:
            call = self._native.make_callable(
                self._feeds.tensors, self._fetches.tensors, self._fetches.targets, on_calling_thread
            )
            if call is not None and on_calling_thread and self._does_arithmetic:
                call = flushing_denormals(call)
            self._callables[on_calling_thread] = call
        return self._callables[on_calling_thread]

    def _trial(self, scale: int) -> Route:
        """Times the pool, then the calling thread if the call is light, and keeps the quicker."""
        pooled = self._callable(on_calling_thread=False)
        if pooled is None:
            return None

        def after_pool(pool_seconds: float) -> Route:
            is_light = pool_seconds < _HEAVY_SECONDS
            inline = self._callable(on_calling_thread=True) if is_light else None
            if inline is None:
                return pooled
            return self._timed(scale, inline, lambda s: inline if s < pool_seconds else pooled)

        return self._timed(scale, pooled, after_pool)

    def _timed(self, scale: int, call: Callable[..., Any], then: Callable[[float], Route]) -> Route:
        """Returns `call`, which after a few runs gives way to `then(median seconds)`."""
        seconds: list[float] = []

        def timed(*arrays: Any) -> Any:
            start = time.perf_counter()
            results = call(*arrays)
            seconds.append(time.perf_counter() - start)
            if len(seconds) >= _TRIAL_CALLS and self[scale] is timed:
                self[scale] = then(statistics.median(seconds))
            return results

        return timed
