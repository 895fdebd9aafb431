"""Chooses where a prepared call runs its ops: on the calling thread, or in the thread pool.

Both routes use the executor of `Session.run`, so a change of route restarts and repeats nothing.
"""

from __future__ import annotations

import ctypes
import platform
import statistics
import sys
import time
from typing import Any, Callable, ContextManager, Dict, Sequence

import numpy as np

from tf_util.calls.allow_list import ALLOWED_OPS, MOVING_OPS
from tf_util.calls.native import NativeCall, Route
from tf_util.core.types import Session

_TRIAL_CALLS = 9
_HEAVY_SECONDS = 0.01

_FloatEnvironment = ctypes.c_uint32 * 16  # Larger than C's fenv_t on each platform below.
# Which 32-bit word of fenv_t holds the control register, and its flush-to-zero bits.
_FLUSH_BITS = {
    ("linux", "x86_64"): (7, 0x8040),
    ("linux", "aarch64"): (0, 1 << 24),
    ("darwin", "x86_64"): (1, 0x8040),
    ("darwin", "arm64"): (2, 1 << 24),
}


class Routes(Dict[int, Route]):
    """Maps the scale of the fed data to the quickest route for one call in one session.

    The calling thread saves a hand-over to the pool, but runs no two ops at once. That is always
    right in a one-thread session. Otherwise the first calls of each scale are timed on both
    routes, so a function that is light on one row and heavy on a batch gets the best of each.

    Args:
        native: The call.
        op_types: Returns the types of all ops that it can reach. Asked once at most.
    """

    def __init__(self, native: NativeCall, op_types: Callable[[], set[str]]) -> None:
        super().__init__()
        self._native = native
        self._op_types = op_types
        self._pooled = native.route(on_calling_thread=False)
        self._inline: Route | None = None

    def __missing__(self, scale: int) -> Route:
        has_one_thread = self._native.one_thread_lock is not None
        route = self[scale] = self._inline_if_allowed() if has_one_thread else self._trial(scale)
        return route

    def _inline_if_allowed(self) -> Route:
        if self._inline is None:
            self._inline = self._calling_thread_route() or self._pooled
        return self._inline

    def _calling_thread_route(self) -> Route | None:
        if self._native.has_timeout:  # A timeout cannot stop the calling thread.
            return None
        op_types = self._op_types()
        if not op_types <= ALLOWED_OPS:
            return None
        route = self._native.route(on_calling_thread=True)
        flushed = route if op_types <= MOVING_OPS else _flushing_denormals(route)
        lock = self._native.one_thread_lock
        return flushed if flushed is None or lock is None else _one_at_a_time(flushed, lock)

    def _trial(self, scale: int) -> Route:
        """Times the pool, then the calling thread if the call is light, and keeps the quicker."""
        pooled = self._pooled

        def after_pool(pool_seconds: float) -> Route:
            inline = self._inline_if_allowed() if pool_seconds < _HEAVY_SECONDS else pooled
            if inline is pooled:
                return pooled
            return self._timed(scale, inline, lambda s: inline if s < pool_seconds else pooled)

        return self._timed(scale, pooled, after_pool)

    def _timed(self, scale: int, route: Route, then: Callable[[float], Route]) -> Route:
        """Returns `route`, which after a few runs gives way to `then(median seconds)`."""
        seconds: list[float] = []

        def timed(sess: Session, arrays: Sequence[np.ndarray]) -> list[Any] | None:
            start = time.perf_counter()
            results = route(sess, arrays)
            seconds.append(time.perf_counter() - start)
            if len(seconds) >= _TRIAL_CALLS and self.get(scale) is timed:
                self[scale] = then(statistics.median(seconds))
            return results

        return timed


def _one_at_a_time(route: Route, lock: ContextManager[Any]) -> Route:
    """Makes callers take turns. With one inter-op thread, unlocked updates are never lost."""

    def locked(sess: Session, arrays: Sequence[np.ndarray]) -> list[Any] | None:
        with lock:
            return route(sess, arrays)

    return locked


def _flushing_denormals(route: Route) -> Route | None:
    """Treats denormal floats as zero while `route` runs; None on a platform where we cannot.

    TensorFlow's own threads do so. Without it, results near zero differ from `Session.run`, and
    a step slows down badly once an optimizer's moments have decayed that far.
    """
    try:
        word, bits = _FLUSH_BITS[sys.platform, platform.machine()]
        libc = ctypes.PyDLL(None)
        get_environment, set_environment = libc.fegetenv, libc.fesetenv
    except (KeyError, OSError, AttributeError):
        return None
    flushing = _FloatEnvironment()
    get_environment(flushing)
    flushing[word] |= bits

    def flushed(sess: Session, arrays: Sequence[np.ndarray]) -> list[Any] | None:
        saved = _FloatEnvironment()
        get_environment(saved)
        try:
            set_environment(flushing)
            return route(sess, arrays)
        finally:
            set_environment(saved)

    return flushed
