"""Puts prepared calls behind `Session.run`, for programs that call it directly."""

from __future__ import annotations

import functools
from typing import Any, Hashable

from tf_util._internal.backend import tf
from tf_util._internal.caches import cached_on
from tf_util._internal.calls import onednn
from tf_util._internal.calls.fetches import (
    ELEMENT_TYPES,
    MAPPING_TYPES,
    UnsupportedError,
    map_fetches,
)
from tf_util._internal.calls.prepared import PreparedCall, log_route
from tf_util._internal.types import Graph, Session

# Preparing looks at every op that the call needs, which only a call that recurs pays back.
RUNS_BEFORE_PREPARING = 16
# Nothing is evicted: a program that cycled through more calls would prepare them for ever.
MOST_PREPARED = 256
MOST_COUNTED = 4096

_RUN_OWNER = next(kind for kind in tf.Session.__mro__ if "run" in vars(kind))
_plain_run = _RUN_OWNER.run


def install() -> None:
    """Makes every session in this process prepare the calls that it runs often."""
    _RUN_OWNER.run = _cached_run


@functools.wraps(_plain_run)
def _cached_run(
    self: Session,
    fetches: Any,
    feed_dict: Any = None,
    options: Any = None,
    run_metadata: Any = None,
) -> Any:
    feeds = {} if feed_dict is None else feed_dict
    if options is None and run_metadata is None and type(feeds) in MAPPING_TYPES:
        cache = cached_on(self, "run_cache", _RunCache)
        key = (_identify(fetches), *map(_identify, feeds))
        call = cache.prepared.get(key) or cache.count(self.graph, key, fetches, feeds)
        if call is not None:
            return call.run(self, list(feeds.values()))
    else:
        log_route(fetches, "left the fast path: it has options, or feeds that are not a dict")
    return _plain_run(self, fetches, feed_dict, options, run_metadata)


class _RunCache:
    """The prepared calls of one session, and how often the others have run."""

    def __init__(self) -> None:
        self.prepared: dict[Hashable, PreparedCall] = {}
        self.counts: dict[Hashable, int] = {}

    def count(
        self, graph: Graph, key: Hashable, fetches: Any, feeds: dict[Any, Any]
    ) -> PreparedCall | None:
        """Counts a run. Returns the call, prepared, if it recurs or should have oneDNN."""
        if len(self.counts) >= MOST_COUNTED:
            self.counts.clear()
        runs = self.counts[key] = self.counts.get(key, 0) + 1
        is_due = runs > RUNS_BEFORE_PREPARING or (
            runs == 1 and onednn.extra_targets(graph, fetches, list(feeds), list(feeds.values()))
        )
        if is_due and len(self.prepared) < MOST_PREPARED:
            try:
                # The program may go on to change its containers, so they are copied. The call
                # keeps the tensors alive, so no other object can reuse the ids in its key.
                self.prepared[key] = _RunCall(
                    *map_fetches(_checked_element, (fetches, list(feeds)))
                )
            except UnsupportedError as reason:
                log_route(fetches, f"left the fast path: {reason}")
        return self.prepared.get(key)


class _RunCall(PreparedCall):
    def run_plainly(self, sess: Session, fetches: Any, feed_dict: Any, **keywords: Any) -> Any:
        return _plain_run(sess, fetches, feed_dict, **keywords)


def _identify(fetch: Any) -> Hashable:
    kind = type(fetch)
    if kind is list or isinstance(fetch, tuple):
        return (kind, *map(_identify, fetch))
    if kind in MAPPING_TYPES:
        # 1, 1.0 and True are equal keys, but come back as they were given.
        return (kind, tuple(fetch), *map(type, fetch), *map(_identify, fetch.values()))
    return fetch if kind is str else id(fetch)


def _checked_element(fetch: object) -> object:
    if not isinstance(fetch, ELEMENT_TYPES):  # Another container's id says nothing of its content.
        raise UnsupportedError(f"it has a {type(fetch).__name__} as a fetch or feed")
    return fetch
