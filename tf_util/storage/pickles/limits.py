"""Limits that keep a small file from costing unbounded memory or time."""

from __future__ import annotations

import bz2
import collections
import itertools
import lzma
import zlib
from typing import Any, Callable, Iterable

import numpy as np

from tf_util.storage.errors import UnsafeFileError

MAX_NESTING = 100
MAX_KEY_ITEMS = 1000
MAX_REPEATED_ITEMS = 10_000_000
MAX_UNPACKED_BYTES = 256 * 2**20
MAX_UNPACKED_RATIO = 100
MAX_METADATA_BYTES = 4 * 2**20

TRUST_HINT = "If you trust its source, pass trusted=True."

_SCALARS = frozenset([type(None), bool, int, float, complex, str, bytes, bytearray])
_COLLECTIONS = (list, tuple, set, frozenset, collections.deque)
_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    b"x": zlib.decompressobj,
    b"\x1f\x8b": lambda: zlib.decompressobj(16 + zlib.MAX_WBITS),
    b"BZ": bz2.BZ2Decompressor,
    b"\xfd7": lambda: lzma.LZMADecompressor(memlimit=MAX_UNPACKED_BYTES),
    b"]\x00": lambda: lzma.LZMADecompressor(memlimit=MAX_UNPACKED_BYTES),
}


def unpacked_limit(packed_size: int, trusted: bool) -> int:
    """Returns how many bytes a compressed file of this size may unpack to."""
    return 2**62 if trusted else max(MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO * packed_size)


def check_unpacked_size(size: int, limit: int) -> None:
    """Refuses a compressed file that unpacks to more than `limit` bytes."""
    if size > limit:
        raise UnsafeFileError(f"It unpacks to more than the limit of {limit} bytes. {TRUST_HINT}")


def decompress(data: bytes, trusted: bool) -> bytes:
    """Undoes the compression that joblib applies to `.z`, `.gz`, `.bz2`, `.xz` and `.lzma`."""
    for magic, make_stream in _DECOMPRESSORS.items():
        if data.startswith(magic):
            limit = unpacked_limit(len(data), trusted)
            stream = make_stream()
            data = stream.decompress(data, limit + 1)
            check_unpacked_size(len(data), limit)
            if not stream.eof:
                raise EOFError("the compressed data ends early")
            break
    return data


def check_structure(value: object, max_items: int) -> None:
    """Refuses a value that is nested too deep, or holds more than `max_items` items in all.

    An item counts each time that it is referred to, as hashing or printing would visit it.
    """
    measured: dict[int, tuple[int, int]] = {}

    def measure(value: object, depth: int) -> tuple[int, int]:
        """Returns the levels of containers in the value, and its number of items."""
        if id(value) not in measured:
            children = _children(value)
            if children is None:
                return 0, 1
            check_nesting(depth + 1)
            levels = items = 0
            for child in children:
                if type(child) in _SCALARS:
                    items += 1
                else:
                    child_levels, child_items = measure(child, depth + 1)
                    levels, items = max(levels, child_levels), items + child_items
            if items > max_items:
                raise UnsafeFileError(
                    f"A value in it passes the limit of {max_items} items. {TRUST_HINT}"
                )
            measured[id(value)] = levels + 1, items + 1
        check_nesting(depth + measured[id(value)][0])
        return measured[id(value)]

    measure(value, 0)


def check_keys(keys: Iterable[object]) -> None:
    """Refuses dictionary keys and set members whose hash would overflow the stack or never end."""
    for key in keys:
        if type(key) not in _SCALARS:
            check_structure(key, MAX_KEY_ITEMS)


def check_nesting(depth: int) -> None:
    """Refuses a depth beyond the limit."""
    if depth > MAX_NESTING:
        raise UnsafeFileError(f"It is nested more than the limit of {MAX_NESTING} levels deep.")


def _children(value: Any) -> Iterable[object] | None:
    """Returns what a container holds, and None for anything else that counts as data."""
    if isinstance(value, _COLLECTIONS):
        return value
    if isinstance(value, dict):
        return itertools.chain(value, value.values())
    if isinstance(value, np.ndarray):
        return value.flat if value.dtype.hasobject else None
    if type(value) in _SCALARS or isinstance(value, (np.generic, np.dtype)):
        return None
    if type(value).__module__ == "tf_util":
        return vars(value).values()
    raise UnsafeFileError(f"It holds {value}, which is not data. {TRUST_HINT}")
