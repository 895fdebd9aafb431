"""The private API of TensorFlow that prepared calls use.

`Session.run` ends in one C function, which keeps an executor for each set of feeds, fetches and
targets. A prepared call enters that same function, so the two share the executor and all of its
state, such as the streams of random ops inside a `tf.function`.

Where any of this is missing, or `TF_UTIL_PUBLIC_API_ONLY=1` is set, `open_native` gives None and
calls go through `Session.run`.
"""

from __future__ import annotations

import functools
import importlib
import os
import sys
import threading
from typing import Any, Callable, List, NoReturn, Optional, Sequence

import numpy as np

from tf_util.core.backend import tf
from tf_util.core.caches import cached_on
from tf_util.core.types import Graph, Operation, Session, Tensor

# Maps a session and the fed arrays to the fetched values, or to None if the session is closed.
Route = Callable[[Session, Sequence[np.ndarray]], Optional[List[Any]]]

PUBLIC_API_ONLY = os.environ.get("TF_UTIL_PUBLIC_API_ONLY", "0") not in ("", "0")

_SESSION_MODULE = "tensorflow.python.client.session"
_CALLING_THREAD = -1  # The value of `RunOptions.inter_op_thread_pool` that means no pool.

# On NumPy 2, `Session.run` makes an array of numbers first and casts it afterwards. That rounds
# and overflows differently from `np.asarray(value, dtype)`.
CASTS_AFTERWARDS = not np.__version__.startswith("1.") and hasattr(
    sys.modules.get(_SESSION_MODULE), "numpy_compat"
)


class NativeCall:
    """What `Session.run` does once it has checked its arguments. It does not hold the session.

    Attributes:
        has_timeout: Whether the session limits the time of a run.
        one_thread_lock: If the session has one inter-op thread, a lock that its calls share.
    """

    def __init__(
        self,
        sess: Session,
        feeds: Sequence[Tensor],
        fetches: Sequence[Tensor],
        targets: Sequence[Operation],
    ) -> None:
        api = importlib.import_module(_SESSION_MODULE).tf_session
        self._run, self._handle = api.TF_SessionRun_wrapper, sess._session
        self._feeds = [tensor._as_tf_output() for tensor in feeds]
        self._fetches = [tensor._as_tf_output() for tensor in fetches]
        self._targets = [op._c_op for op in targets]
        self._calling_thread_options = _calling_thread_options(api)
        self.has_timeout = sess._config.operation_timeout_in_ms > 0
        self.one_thread_lock = None
        if sess._config.inter_op_parallelism_threads == 1:
            self.one_thread_lock = cached_on(sess, "one_thread_lock", threading.RLock)
        # Hands the ops to the runtime. Ops that are added later do not concern this call.
        sess._do_call(sess._extend_graph)

    def route(self, on_calling_thread: bool) -> Route:
        """Returns the run as a function, which neither checks nor converts its arrays."""
        run, handle = self._run, self._handle
        feeds, fetches, targets = self._feeds, self._fetches, self._targets
        options = self._calling_thread_options if on_calling_thread else None

        def route(sess: Session, arrays: Sequence[np.ndarray]) -> list[Any] | None:
            if sess._closed:
                return None
            return run(handle, options, dict(zip(feeds, arrays)), fetches, targets, None)

        return route


@functools.lru_cache(maxsize=None)
def _calling_thread_options(api: Any) -> Any:
    options = tf.RunOptions(inter_op_thread_pool=_CALLING_THREAD)
    return api.TF_NewBufferFromString(options.SerializeToString())


def open_native(
    sess: Session, feeds: Sequence[Tensor], fetches: Sequence[Tensor], targets: Sequence[Operation]
) -> NativeCall | None:
    """Returns a call into a local session, or None if `Session.run` must be used."""
    # Wrappers, debuggers and mocks do their work in their own `run`.
    is_plain = getattr(sess.run, "__func__", None) is tf.Session.run
    if PUBLIC_API_ONLY or not is_plain or sess.sess_str:
        return None
    try:
        return None if sess._closed else NativeCall(sess, feeds, fetches, targets)
    except (AttributeError, ImportError, TypeError, tf.errors.OpError):
        return None  # If the graph is at fault, `Session.run` will say how.


def raise_explained(sess: Session, error: Exception) -> NoReturn:
    """Raises an `OpError` as `Session.run` would: with its op, and where that was defined."""

    def fail() -> NoReturn:
        raise error

    sess._do_call(fail)
    raise error


def function_body(graph: Graph, name: str) -> Sequence[Any] | None:
    """Returns the `NodeDef`s of one of the graph's functions, or None if it has no such one."""
    try:
        function = graph._get_function(name)
        definition = getattr(function, "cached_definition", None) or function.definition
    except AttributeError:
        return None
    return definition.node_def
