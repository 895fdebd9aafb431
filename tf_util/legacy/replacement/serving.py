"""Loads a recognized file with tf_util's definitions in place of its source's.

The swap is made in the syntax tree, as the file is loaded, so it holds for every form of import,
and the file's other code finds our names where it used to find its own.
"""

from __future__ import annotations

import importlib
import os
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any, Iterable

_plain_get_code = SourceFileLoader.get_code
_files: set[str] = set()


def serve(files: Iterable[str]) -> None:
    """Swaps the definitions of these files whenever one is loaded from now on."""
    _files.update(files)
    if _files:
        SourceFileLoader.get_code = _get_code  # type: ignore[assignment, method-assign]


def serves(file: str) -> bool:
    """Whether a file, given by its real path, is being replaced."""
    return file in _files


def fetch(reading: str, name: str) -> Any:
    """Returns our definition of a name. The swapped file calls this."""
    if name == "_PLACEHOLDER_CACHE":
        from tf_util.legacy.replacement.placeholders import PlaceholderCache

        return PlaceholderCache()
    return getattr(importlib.import_module(reading), name)


def _get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
    if not _is_served(loader.path):
        return _plain_get_code(loader, fullname)
    from tf_util.legacy.replacement import rewriting

    return rewriting.compile_swapped(loader.path)


def _is_served(path: str) -> bool:
    # Resolving the path of every module would slow each import down.
    may_be = os.path.basename(path) in map(os.path.basename, _files) or os.path.islink(path)
    return may_be and serves(os.path.realpath(path))
