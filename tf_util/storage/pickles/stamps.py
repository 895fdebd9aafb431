"""The line at the start of our pickles that gives their format, its version and a checksum.

The pickle pushes the line as text and pops it again, so `pickle` and `joblib` pass over it.
"""

from __future__ import annotations

import pickle
import re
import zlib

from tf_util.storage.errors import DamagedFileError, check_version

# The newest protocol that Python 3.7 reads.
PROTOCOL = 4

_START = pickle.PROTO + bytes([PROTOCOL]) + pickle.UNICODE + b"tf_util "
_END = b"\n" + pickle.POP
_STAMP = re.compile(re.escape(_START) + rb"([a-z]+) ([0-9]{1,9})\b([^\n]*)" + _END)


def make_stamp(kind: str, version: int, body: bytes) -> bytes:
    """Returns what goes before the pickle `body` in a file."""
    return _START + b"%s %d" % (kind.encode(), version) + _checksum(body) + _END


def check_stamp(data: bytes, kind: str, newest: int) -> int:
    """Checks a file's stamp and returns its length: 0 if the file is another writer's."""
    if not data.startswith(_START):
        return 0
    stamp = _STAMP.match(data)
    if stamp is None:
        raise DamagedFileError("Its first line is cut short or damaged.")
    if stamp[1] != kind.encode():
        raise DamagedFileError(f"It is marked as {stamp[1].decode()!r}, not as {kind!r}.")
    check_version(int(stamp[2]), newest, "It")
    if stamp[3] != _checksum(memoryview(data)[stamp.end() :]):
        raise DamagedFileError("It is cut short or damaged: its checksum is wrong.")
    return stamp.end()


def _checksum(body: bytes | memoryview) -> bytes:
    return b" crc32 %08x" % zlib.crc32(body)
