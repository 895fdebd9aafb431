"""Turns Ctrl-C into a request to stop, so that a checkpoint never holds half a step."""

from __future__ import annotations

import signal
import time
from typing import Any

# Launchers such as `timeout` deliver one signal twice, which is not a second Ctrl-C.
_ECHO_SECONDS = 1.0


class StopRequest:
    """While entered, notes the first SIGINT or SIGTERM. A later one stops the program at once.

    Attributes:
        signal: The number of the signal, or 0 if none has come.
    """

    def __init__(self) -> None:
        self.signal = 0

    def __enter__(self) -> StopRequest:
        numbers = (signal.SIGINT, signal.SIGTERM)
        self._handlers = {number: signal.signal(number, self._note) for number in numbers}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def _note(self, number: int, _: Any) -> None:
        if not self.signal:
            self.signal, self._time = number, time.monotonic()
        elif time.monotonic() - self._time > _ECHO_SECONDS:
            raise KeyboardInterrupt
