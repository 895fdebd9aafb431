"""Lets a process that was forked after a session existed open sessions of its own.

The first session starts thread pools for the whole process. A forked child inherits the pools
without their threads, and would wait on them for ever.
"""

from __future__ import annotations

import os
import warnings
from typing import Any

# Set before the first session, this gives each session its own pool for the work inside an op.
_OWN_POOLS = "TF_OVERRIDE_GLOBAL_THREADPOOL"

_first_session: dict[str, Any] = {}


def avoid_inherited_pools(config: Any) -> None:
    """Changes the `ConfigProto` of a session that is about to open, if this is such a child."""
    if not _first_session:
        has_own_pools = os.environ.get(_OWN_POOLS, "").lower() in ("1", "true")
        splits_ops = config.intra_op_parallelism_threads != 1 and not has_own_pools
        _first_session.update(process=os.getpid(), splits_ops=splits_ops)
    if _first_session["process"] == os.getpid():
        return
    config.use_per_session_threads = True
    if _first_session["splits_ops"]:
        warnings.warn(
            "This process was forked after a session with several threads had opened, so a large "
            f"op can hang. Start workers with `spawn`, or run the program with {_OWN_POOLS}=1.",
            stacklevel=3,
        )
