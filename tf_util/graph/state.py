"""Caches that belong to a graph or a session and die with it."""

from __future__ import annotations

import contextlib
import threading
from typing import Any, Callable, Hashable, Iterator, TypeVar

from tf_util.graph.backend import Graph

T = TypeVar("T")

_ATTRIBUTE = "_tf_util_cache"
_BUILDING = threading.RLock()


def cached_on(owner: Any, key: Hashable, build: Callable[[], T]) -> T:
    """Returns what `build()` gave the first time that `key` was asked of this graph or session.

    The cache is an attribute of its owner. In a weak dictionary, values that refer to their
    graph would keep it alive for ever. Key variables by `name`: they do not hash in V2.
    """
    try:
        return getattr(owner, _ATTRIBUTE)[key]
    except (AttributeError, KeyError):
        pass
    with _BUILDING:
        if not hasattr(owner, _ATTRIBUTE):
            setattr(owner, _ATTRIBUTE, {})
        cache = getattr(owner, _ATTRIBUTE)
        if key not in cache:
            cache[key] = build()
        return cache[key]


@contextlib.contextmanager
def helper_scope(graph: Graph, name: str) -> Iterator[None]:
    """Builds ops in `graph`, clear of the caller's name scope, device and control dependencies.

    Cached ops serve later callers too, so they must take nothing from the first one.
    """
    with graph.as_default(), graph.control_dependencies(None), graph.device(None):  # noqa: SIM117
        with graph.name_scope(None), graph.name_scope("tf_util/" + name):
            yield
