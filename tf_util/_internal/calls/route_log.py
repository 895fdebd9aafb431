"""Tells the user, at debug level, which way each call takes into TensorFlow."""

from __future__ import annotations

import functools
import logging
import traceback
from typing import Any

from tf_util._internal.calls.fetches import map_fetches
from tf_util._internal.inspection import name_of

_LOGGER = logging.getLogger("tf_util")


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
