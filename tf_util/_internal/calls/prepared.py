"""`Session.run` for fixed fetches and feeds, with the work that never changes done once."""

from __future__ import annotations

import functools
import logging
import threading
import traceback
import weakref
from typing import Any, Callable, Mapping, MutableMapping, Sequence

from tf_util._internal.backend import tf
from tf_util._internal.caches import cached_on
from tf_util._internal.calls import onednn
from tf_util._internal.calls.feeds import Feeds
from tf_util._internal.calls.fetches import Fetches, Packer, UnsupportedError, map_fetches
from tf_util._internal.calls.routes import Routes
from tf_util._internal.inspection import name_of
from tf_util._internal.native import is_closed, open_native, raise_explained
from tf_util._internal.types import Graph, Session

_LOGGER = logging.getLogger("tf_util")


class PreparedCall:
    """`call(sess, values)` equals `sess.run(fetches, dict(zip(feeds, values)))`, but is quicker.

    Anything unusual goes to `Session.run` itself, so errors are the same too. As with a Python
    function, a deep copy is the object itself.

    Args:
        fetches: Any structure that `Session.run` takes.
        feeds: The keys of its `feed_dict`.
        adjust: Fit axes of size 1, and name the input in errors about a value.
    """

    def __init__(self, fetches: Any, feeds: Sequence[Any] = (), adjust: bool = False) -> None:
        self._fetches = fetches
        self._feeds = list(feeds)
        self._adjust = adjust
        self._latest_plan: Callable[[], _Plan | None] = _nothing

    def run(
        self,
        sess: Session,
        values: Sequence[Any] = (),
        run_keywords: Mapping[str, Any] | None = None,
    ) -> Any:
        """Runs in `sess`, with one value for each feed. `run_keywords` go to `Session.run`."""
        plan = self._latest_plan()
        if plan is None or plan.session() is not sess:
            plan = self._plan_in(sess, values)
        if plan.feeds is not None:
            try:
                values, size_class = plan.feeds.convert(values)
                if plan.routes is not None and not run_keywords and not is_closed(sess):
                    results = plan.routes[size_class](values)
                    return results if plan.pack is None else plan.pack([*results, *values, None])
                if plan.routes is not None:
                    log_route(
                        self._fetches, "left the fast path: it has options, or a closed session"
                    )
            except UnsupportedError as reason:
                log_route(self._fetches, f"left the fast path: {reason}")
            except tf.errors.OpError as error:
                raise_explained(sess, error)
        feed_dict = dict(zip(self._feeds, values))
        return self.run_plainly(sess, self._fetches, feed_dict, **(run_keywords or {}))

    __call__ = run

    def run_plainly(self, sess: Session, fetches: Any, feed_dict: Any, **keywords: Any) -> Any:
        """Runs what the fast path has declined."""
        return sess.run(fetches, feed_dict=feed_dict, **keywords)

    def __deepcopy__(self, memo: object) -> PreparedCall:
        return self

    def _plan_in(self, sess: Session, values: Sequence[Any]) -> _Plan:
        graph = getattr(sess, "graph", None)
        if not isinstance(graph, tf.Graph):
            return _Plan()
        # A wrapper may forward every attribute, so its plan must not be looked up on it.
        real = sess if issubclass(type(sess), (tf.Session, tf.InteractiveSession)) else None
        plans: MutableMapping[PreparedCall, _Plan]
        plans = cached_on(real or graph, "plans", weakref.WeakKeyDictionary)
        plan = plans.get(self)
        if plan is None:
            plan = plans[self] = self._make_plan(graph, real, values)
        self._latest_plan = weakref.ref(plan)
        return plan

    def _make_plan(self, graph: Graph, sess: Session | None, values: Sequence[Any]) -> _Plan:
        plan = _Plan(sess)
        try:
            plan.feeds = Feeds(graph, self._feeds, self._adjust)
            parts = Fetches(graph, self._fetches, plan.feeds.tensors)
        except UnsupportedError as reason:
            log_route(self._fetches, f"left the fast path: {reason}")
            return plan
        if sess is not None and (parts.tensors or parts.targets):
            extra = onednn.extra_targets(graph, self._fetches, self._feeds, values)
            targets = list(dict.fromkeys(parts.targets + extra))
            native = open_native(sess, plan.feeds.tensors, parts.tensors, targets)
            if native is not None:
                plan.pack = parts.pack
                lock = cached_on(sess, "lock", threading.RLock)
                plan.routes = Routes(native, parts, lock, has_onednn=bool(extra))
                if extra:
                    log_route(self._fetches, "uses oneDNN")
        if plan.routes is None:
            log_route(self._fetches, "left the fast path: it runs no op in a plain local session")
        else:
            log_route(self._fetches, "took the fast path")
        return plan


class _Plan:
    """What one call needs in one session. The session holds it for as long as the call lives."""

    def __init__(self, sess: Session | None = None) -> None:
        self.session: Callable[[], Session | None] = _nothing if sess is None else weakref.ref(sess)
        self.feeds: Feeds | None = None
        self.routes: Routes | None = None
        self.pack: Packer | None = None


def log_route(fetches: Any, outcome: str) -> None:
    """Logs how a call runs, at debug level: once for each outcome and line of the program."""
    if not _LOGGER.isEnabledFor(logging.DEBUG):
        return
    names: list[str] = []
    map_fetches(
        lambda leaf: names.append(leaf if isinstance(leaf, str) else name_of(leaf)), fetches
    )
    shown = ", ".join(names[:3]) + ", ..." * (len(names) > 3)
    for frame, line in traceback.walk_stack(None):
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package not in ("tf_util", "tensorflow", "tensorflow_core"):
            _log_once(
                f"{frame.f_code.co_filename}:{line}: the call that fetches {shown} {outcome}."
            )
            return


@functools.lru_cache(maxsize=4096)
def _log_once(message: str) -> None:
    _LOGGER.debug(message)


def _nothing() -> None:
    return None
