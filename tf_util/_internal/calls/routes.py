"""Chooses where a prepared call runs its ops: on the calling thread, or in the thread pool.

All routes of a call share all of its state, so a change of route restarts and repeats nothing.
"""

from __future__ import annotations

import statistics
import time
from typing import Any, Callable, ContextManager, Dict, Sequence

import numpy as np

from tf_util._internal.backend import tf
from tf_util._internal.calls import onednn
from tf_util._internal.calls.allow_list import (
    ALLOWED_OPS,
    MOVING_OPS,
    PLAIN_OPS,
    UNLOCKED_OPS,
    reachable_op_types,
)
from tf_util._internal.calls.fetches import Fetches
from tf_util._internal.native import NativeCall, Route, flushing_denormals

_TRIAL_CALLS = 9
_HEAVY_SECONDS = 0.01
# A callable has its graph optimized again and its results copied, which only a small call repays.
_MAX_CALLABLE_OPS = 200
_MAX_CALLABLE_SIZE_CLASS = 15


class Routes(Dict[int, Route]):
    """Maps the size class of the fed data to the quickest route for one call in one session.

    The calling thread saves a hand-over to the pool, but runs no two ops at once. That is always
    right in a one-thread session. Otherwise the first calls of each size class are timed on both
    routes, so a function that is light on one row and heavy on a batch gets the best of each.
    """

    def __init__(
        self,
        native: NativeCall,
        fetches: Fetches,
        session_lock: ContextManager[Any],
        has_onednn: bool,
    ) -> None:
        super().__init__()
        self._native = native
        self._fetches = fetches
        self._session_lock = session_lock
        self._has_onednn = has_onednn
        self._pooled = native.route(on_calling_thread=False)
        self._inline: dict[bool, Route] = {}

    def __missing__(self, size_class: int) -> Route:
        route = (
            self._inline_if_allowed(size_class)
            if self._native.has_one_thread
            else self._trial(size_class)
        )
        is_first = not self
        self[size_class] = route
        # TensorFlow builds the executor, and so chooses the kernels, in the first run.
        return onednn.enabled()(route) if is_first and self._has_onednn else route

    def _inline_if_allowed(self, size_class: int) -> Route:
        is_small = size_class <= _MAX_CALLABLE_SIZE_CLASS
        if is_small not in self._inline:
            self._inline[is_small] = self._calling_thread_route(is_small) or self._pooled
        return self._inline[is_small]

    def _calling_thread_route(self, has_small_feeds: bool) -> Route | None:
        native, ops = self._native, self._fetches.needed_ops()
        op_types = reachable_op_types(ops[0].graph, ops)
        if native.has_timeout or not op_types <= ALLOWED_OPS:  # A timeout cannot stop this thread.
            return None
        # The ops' own types count here, as a call of a function is no plain op.
        is_plain = len(ops) <= _MAX_CALLABLE_OPS and all(op.type in PLAIN_OPS for op in ops)
        is_quicker = is_plain and has_small_feeds and self._has_small_results()
        # A callable would lack oneDNN's kernels, and so round differently.
        route = native.callable_route() if is_quicker and not self._has_onednn else None
        route = route or native.route(on_calling_thread=True)
        if native.has_one_thread and op_types & UNLOCKED_OPS:
            route = _one_at_a_time(route, self._session_lock)
        return route if op_types <= MOVING_OPS else flushing_denormals(route)

    def _has_small_results(self) -> bool:
        """Judges by the known sizes. Text has no size, and no `copy` method either."""
        tensors = self._fetches.tensors
        if any(x.dtype.base_dtype == tf.string or x.shape.rank is None for x in tensors):
            return False
        size = sum(np.prod([size or 1 for size in x.shape.as_list()]) for x in tensors)
        return size <= 2**_MAX_CALLABLE_SIZE_CLASS

    def _trial(self, size_class: int) -> Route:
        """Times the pool, then the calling thread if the call is light, and keeps the quicker."""
        pooled = self._pooled

        def after_pool(pool_seconds: float) -> Route:
            inline = (
                self._inline_if_allowed(size_class) if pool_seconds < _HEAVY_SECONDS else pooled
            )
            if inline is pooled:
                return pooled
            return self._timed(size_class, inline, lambda s: inline if s < pool_seconds else pooled)

        return self._timed(size_class, pooled, after_pool)

    def _timed(self, size_class: int, route: Route, then: Callable[[float], Route]) -> Route:
        """Returns `route`, which after a few runs gives way to `then(median seconds)`."""
        seconds: list[float] = []

        def timed(arrays: Sequence[np.ndarray]) -> list[Any]:
            start = time.perf_counter()
            results = route(arrays)
            seconds.append(time.perf_counter() - start)
            if len(seconds) >= _TRIAL_CALLS and self.get(size_class) is timed:
                self[size_class] = then(statistics.median(seconds))
            return results

        return timed


def _one_at_a_time(route: Route, lock: ContextManager[Any]) -> Route:
    """Serializes the callers, as a single inter-op thread would, so that no update is lost."""

    def locked(arrays: Sequence[np.ndarray]) -> list[Any]:
        with lock:
            return route(arrays)

    return locked
