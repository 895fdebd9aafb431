"""`Session.run` for fixed fetches and feeds, with the work that never changes done once."""

from __future__ import annotations

import weakref
from typing import Any, Callable, Sequence

import numpy as np

from tf_util.calls.feeds import Feeds
from tf_util.calls.fetches import Fetches, UnsupportedError
from tf_util.calls.native import open_native
from tf_util.calls.routes import MOST_COPIED_BYTES, Routes
from tf_util.core.backend import tf
from tf_util.core.caches import cached_on
from tf_util.core.types import Session


class PreparedCall:
    """`call(sess, values)` equals `sess.run(fetches, dict(zip(feeds, values)))`, but is quicker.

    Anything unusual goes to `Session.run` itself, so errors are the same too.

    Args:
        fetches: Any structure that `Session.run` takes.
        feeds: The keys of its `feed_dict`.
        adjust: Fit axes of size 1, and name the input in errors about a value.
    """

    def __init__(self, fetches: Any, feeds: Sequence[Any] = (), adjust: bool = False) -> None:
        self._fetches = fetches
        self._feeds = list(feeds)
        self._adjust = adjust
        self._latest_plan: Callable[[], _Plan | None] = lambda: None

    def __call__(self, sess: Session, values: Sequence[Any] = (), run_keywords: Any = None) -> Any:
        """Runs in `sess`, with one value for each feed. `run_keywords` go to `Session.run`."""
        plan = self._latest_plan()
        if plan is None or plan.sess is not sess:
            plan = self._plan_in(sess)
        route = None
        if plan.feeds is not None:
            try:
                values, scale = plan.feeds.convert(values)
            except UnsupportedError:
                pass
            else:
                if plan.routes is not None and not run_keywords:
                    route = plan.routes[scale]
        if route is None:
            return self._decline(sess, values, run_keywords)

        try:
            results = route(*values)
        except tf.errors.OpError as error:
            if plan.native.is_open():
                plan.native.raise_explained(error)
            results = None
        if results is None:  # `Session.run` has its own error for a closed session.
            return self._decline(sess, values, run_keywords)
        copied_bytes = 0
        for index, result in enumerate(results):
            # Writing into a borrowed array would change the variable or constant behind it.
            if type(result) is np.ndarray and result.base is not None:
                results[index] = result.copy()
                copied_bytes += result.nbytes
        if copied_bytes > MOST_COPIED_BYTES:
            plan.routes[scale] = None
        return plan.pack([*results, *values, None])

    def run_plainly(self, sess: Session, fetches: Any, feed_dict: Any, **keywords: Any) -> Any:
        """Runs what the fast path has declined."""
        return sess.run(fetches, feed_dict, **keywords)

    def _decline(self, sess: Session, values: Sequence[Any], run_keywords: Any) -> Any:
        feed_dict = dict(zip(self._feeds, values))
        return self.run_plainly(sess, self._fetches, feed_dict, **(run_keywords or {}))

    def _plan_in(self, sess: Session) -> _Plan:
        plans: Any = cached_on(sess, "plans", weakref.WeakKeyDictionary)
        plan = plans.get(self)
        if plan is None:
            plan = plans[self] = _Plan(sess, self._fetches, self._feeds, self._adjust)
        self._latest_plan = weakref.ref(plan)
        return plan


class _Plan:
    """What one call needs in one session. The session holds it for as long as the call lives."""

    def __init__(self, sess: Session, fetches: Any, feeds: Sequence[Any], adjust: bool) -> None:
        self.sess = sess
        self.feeds: Feeds | None = None
        self.routes: Any = None
        try:
            self.feeds = Feeds(sess.graph, feeds, adjust)
            parts = Fetches(sess.graph, fetches, self.feeds.tensors)
        except UnsupportedError:
            return
        native = open_native(sess)
        if native is not None:
            self.native = native
            self.pack = parts.pack
            self.routes = Routes(native, self.feeds, parts)
