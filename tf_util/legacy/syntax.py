"""Parses Python files that may be damaged, without running them."""

from __future__ import annotations

import ast
import os
import warnings

MAX_BYTES = 2**20


class UnreadableError(Exception):
    """A file cannot be read as Python. `line` is where, or 1 if the fault has no place."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.line = max(line or 1, 1)


def parse_file(path: str | os.PathLike[str]) -> ast.Module:
    """Returns the syntax tree of a regular file of at most `MAX_BYTES`."""
    # Opening a pipe or a device could block for ever.
    if not os.path.isfile(path):
        raise UnreadableError("it is not a regular file")
    try:
        with open(path, "rb") as file:
            source = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UnreadableError(str(error.strerror)) from None
    if len(source) > MAX_BYTES:
        raise UnreadableError(f"it is larger than the limit of {MAX_BYTES} bytes")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source, os.fspath(path))
    except SyntaxError as error:
        raise UnreadableError(error.msg, error.lineno) from None
    except (RecursionError, MemoryError):
        raise UnreadableError("it is nested too deeply for Python's parser") from None
    except (ValueError, LookupError) as error:
        raise UnreadableError(str(error)) from None
