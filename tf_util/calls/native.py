"""All of the library's use of TensorFlow's private API.

Where any of it is missing, or `TF_UTIL_PUBLIC_API_ONLY=1` is set, `open_native` gives None and
calls go through `Session.run`.
"""

from __future__ import annotations

import os
from typing import Any, Callable, NoReturn, Sequence

from tf_util.core.backend import tf
from tf_util.core.types import Operation, Session, Tensor

PUBLIC_API_ONLY = os.environ.get("TF_UTIL_PUBLIC_API_ONLY", "0") not in ("", "0")

_CALLING_THREAD = -1  # The value of `RunOptions.inter_op_thread_pool` that means no pool.


class NativeSession:
    """What `Session.run` does underneath, without its per-call Python work."""

    def __init__(self, sess: Session) -> None:
        from tensorflow.core.protobuf.config_pb2 import CallableOptions

        self._sess = sess
        self._options_type = CallableOptions
        self._make_callable = sess._make_callable_from_options
        self._call_and_explain = sess._do_call
        config = sess._config or tf.ConfigProto()
        self.has_one_thread = config.inter_op_parallelism_threads == 1
        self.has_timeout = config.operation_timeout_in_ms > 0

    def is_open(self) -> bool:
        """Returns whether the session can still run."""
        return not self._sess._closed

    def make_callable(
        self,
        feeds: Sequence[Tensor],
        fetches: Sequence[Tensor],
        targets: Sequence[Operation],
        on_calling_thread: bool,
    ) -> Callable[..., list[Any]] | None:
        """Returns `call(*arrays) -> fetched values`, or None if TensorFlow cannot make one.

        The call checks and converts nothing, and its results may share a variable's memory.
        """
        try:
            options = self._options_type(
                feed=[tensor.name for tensor in feeds],
                fetch=[tensor.name for tensor in fetches],
                target=[op.name for op in targets],
            )
            if on_calling_thread:
                options.run_options.inter_op_thread_pool = _CALLING_THREAD
            return self._make_callable(options)
        except Exception:  # If the graph is at fault, `Session.run` will say how.
            return None

    def raise_explained(self, error: Exception) -> NoReturn:
        """Raises an `OpError` as `Session.run` would: with its op, and where that was defined."""

        def fail() -> NoReturn:
            raise error

        self._call_and_explain(fail)
        raise error


def open_native(sess: Session) -> NativeSession | None:
    """Returns the private side of a local session, or None if `Session.run` must be used."""
    # Wrappers, debuggers and mocks do their work in their own `run`.
    is_plain = getattr(sess.run, "__func__", None) is tf.Session.run
    if PUBLIC_API_ONLY or not is_plain or sess.sess_str:
        return None
    try:
        native = NativeSession(sess)
        return native if native.is_open() else None
    except (AttributeError, ImportError):
        return None
