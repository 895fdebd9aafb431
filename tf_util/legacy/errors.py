"""What the runner raises and announces."""

from __future__ import annotations

import functools
import sys

INSTALL_EXTRA = 'Install the runner\'s parts: run `pip install ".[legacy]"` in a tf_util checkout.'


class LegacyError(RuntimeError):
    """The runner cannot do as asked. The message says why, and what to do instead."""


class MissingPartError(AttributeError):
    """An old name needs a package that is not installed."""

    def __init__(self, name: str, package: str) -> None:
        super().__init__(f"{name} needs {package}, which is not installed. {INSTALL_EXTRA}")
        self.package = package


@functools.lru_cache(maxsize=None)
def announce(message: str) -> None:
    """Prints a notice, once in each process."""
    print(f"tf-util: {message}", file=sys.stderr, flush=True)
