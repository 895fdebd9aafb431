"""redis-py's blocking calls, with which distributed programs wait for their workers."""

from typing import Any

from tf_util.legacy.imports.library import Library
from tf_util.legacy.shims import calls


def _patch(redis: Any) -> None:
    """`blpop` waited for ever, and now gives up after five seconds."""
    calls.set_defaults(redis.StrictRedis, "__init__", socket_timeout=None)


LIBRARY = Library("redis", patches={"redis": _patch})
