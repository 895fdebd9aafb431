"""Passes a pickle's opcodes to the C unpickler, with the dangerous ones turned into calls to us.

The C unpickler is fast, but its only hooks are `find_class` and `persistent_load`. Left alone, it
allocates whatever a length or a memo index claims, hashes keys of any depth, and hands any state
to NumPy's `__setstate__`. So it never reads the file itself. `Scanner` splits the file into
opcodes, by the table in `pickletools`, and checks each length and memo index. It rewrites each
opcode that hashes or sets a state so that its operands go to `persistent_load`.
"""

from __future__ import annotations

import collections
import functools
import io
import pickle
import pickletools
import re
import struct
import sys
from typing import Any, BinaryIO, Callable, Pattern

from tf_util.storage.errors import UnsafeFileError, WrongFormatError
from tf_util.storage.pickles.limits import TRUST_HINT

BYTEARRAY8 = b"\x96"  # Protocol 5, which Python 3.7 lacks, adds only this opcode to files.
_PROTOCOLS = [pickle.PROTO + bytes([min(n, pickle.HIGHEST_PROTOCOL)]) for n in range(6)]
_CHUNK_BYTES = 2**16


def _call(opcode: bytes) -> bytes:
    """Returns opcodes that replace `a, b` on the stack by `persistent_load((a, b, opcode))`."""
    return pickle.BININT1 + opcode + pickle.TUPLE3 + pickle.BINPERSID


_REWRITTEN = {
    # By far the most frequent, so it is just `persistent_load((target, state))`.
    pickle.BUILD: pickle.TUPLE2 + pickle.BINPERSID,
    pickle.SETITEM: pickle.TUPLE2 + _call(pickle.SETITEMS),
    pickle.SETITEMS: pickle.TUPLE + _call(pickle.SETITEMS),
    pickle.ADDITEMS: pickle.TUPLE + _call(pickle.ADDITEMS),
    pickle.DICT: pickle.TUPLE + pickle.NONE + _call(pickle.DICT),
    pickle.FROZENSET: pickle.TUPLE + pickle.NONE + _call(pickle.FROZENSET),
}
_REWRITTEN_IF_TRUSTED = {**{op: op for op in _REWRITTEN}, pickle.BUILD: _REWRITTEN[pickle.BUILD]}
_EXTENSIONS = pickle.EXT1 + pickle.EXT2 + pickle.EXT4  # These get a class without `find_class`.
_EXTERNAL = pickle.PERSID + pickle.BINPERSID + b"\x97\x98"  # And protocol 5's out-of-band buffers.

# The size of each opcode's argument, or one of the negative codes of `pickletools`.
_ARGUMENTS = {ord(op.code): op.arg.n if op.arg else 0 for op in pickletools.opcodes}
_FORMATS = {
    pickletools.TAKEN_FROM_ARGUMENT1: struct.Struct("<B"),
    pickletools.TAKEN_FROM_ARGUMENT4: struct.Struct("<I"),
    pickletools.TAKEN_FROM_ARGUMENT4U: struct.Struct("<I"),
    pickletools.TAKEN_FROM_ARGUMENT8U: struct.Struct("<Q"),
}
# For each opcode that is followed by a length and that many bytes, the format of the length.
_LENGTHS = {code: _FORMATS[n] for code, n in _ARGUMENTS.items() if n in _FORMATS}
_LENGTHS[BYTEARRAY8[0]] = struct.Struct("<Q")
_FRAME = struct.Struct("<cQ")
_PROTO, _FRAME_CODE, _SETITEMS, _STOP = pickle.PROTO + pickle.FRAME + pickle.SETITEMS + pickle.STOP

# For speed alone: opcodes that NumPy writes in a row, and those to try first. A phrase matches only
# what its opcodes would match one by one.
_SCALAR = b"hhC\x94\x86\x94R\x94"
_ARRAY = b"hhK\x85\x94h\x87\x94R\x94(K"
_PHRASES = [_SCALAR, _ARRAY + b"K\x85\x94h\x89C\x94t\x94", _ARRAY]
_FREQUENT = b"hKqrCGjX\x8c\x96"
# Possessive repeats, which save no state to go back to, are faulty in earlier versions.
_POSSESSIVE = b"+" if sys.version_info >= (3, 11, 5) else b""


def _argument_patterns(memo_bits: int) -> dict[int, bytes]:
    """Returns the pattern of the argument of each opcode that can be passed on as it is."""
    special = (
        b"".join(_REWRITTEN) + _EXTENSIONS + _EXTERNAL + pickle.PROTO + pickle.FRAME + pickle.STOP
    )
    patterns = {}
    for code, size in _ARGUMENTS.items():
        if code in special:
            continue
        if size >= 0:
            patterns[code] = b"." * size
        elif size == pickletools.UP_TO_NEWLINE:
            patterns[code] = rb"[^\n]*\n" * (2 if code in pickle.GLOBAL + pickle.INST else 1)
        elif _LENGTHS[code].size == 1 or code in pickle.BINUNICODE + BYTEARRAY8:
            high = rb"\x00" * (_LENGTHS[code].size - 1)
            sized = (
                rb"\x%02x" % n + high + (b"." * n if n < 9 else b".{%d}" % n) for n in range(256)
            )
            patterns[code] = b"(?:%s)" % b"|".join(sized)
    largest = (2**memo_bits - 1).to_bytes(4, "little")
    patterns[pickle.LONG_BINPUT[0]] = b"".join(rb"[\x00-\x%02x]" % byte for byte in largest)
    patterns[pickle.PUT[0]] = rb"[0-9]{1,%d}\r?\n" % len(str(2**memo_bits))
    return patterns


def _either(phrases: list[bytes], arguments: dict[int, bytes]) -> bytes:
    """Returns the pattern of any of the phrases, in which a shared start is matched only once."""
    choices = []
    for op in dict.fromkeys(phrase[:1] for phrase in phrases):
        rests = [phrase[1:] for phrase in phrases if op and phrase.startswith(op)]
        choices.append(op and rb"\x%02x%s%s" % (op[0], arguments[op[0]], _either(rests, arguments)))
    return choices[0] if len(choices) == 1 else b"(?:%s)" % b"|".join(choices)


@functools.lru_cache(maxsize=None)
def _tokenizer(memo_bits: int) -> Pattern[bytes]:
    """Matches a run of harmless opcodes, then one to rewrite or else all the rest.

    A loop in Python would take ten times as long as the unpickler. A pattern cannot read a length
    and skip that far, so it lists the lengths below 256 and leaves the others to `Scanner`.
    """
    arguments = _argument_patterns(memo_bits)
    bare = (
        b"[%s]*" % b"".join(rb"\x%02x" % op for op in arguments if not arguments[op]) + _POSSESSIVE
    )
    order = sorted(
        filter(arguments.get, arguments), key=lambda op: (_FREQUENT + bytes([op])).index(op)
    )
    choices = _either([*_PHRASES, *(bytes([op]) for op in order)], arguments)
    run = b"%s(?:%s%s){0,2000}%s" % (bare, choices, bare, _POSSESSIVE)
    # SETITEMS before BUILD is where joblib has data of its own.
    return re.compile(rb"(%s)(?:([bsd\x90\x91]|u(?=[^b]))|.*)" % run, re.DOTALL)


class Scanner:
    """The opcodes of the pickle at `data[position:]`. If it is trusted, only BUILD is rewritten.

    Joblib puts an array's bytes between opcodes, after the BUILD of a dictionary. The scanner
    pauses at each such place, so that `take` can fetch them.
    """

    def __init__(self, data: bytes, position: int, trusted: bool) -> None:
        self.data = data
        self.position = position
        self._trusted = trusted
        self._rewritten = _REWRITTEN_IF_TRUSTED if trusted else _REWRITTEN
        # A memo entry takes up at least four bytes of the file.
        self._tokenizer = _tokenizer(min(max((len(data) // 4).bit_length(), 16), 32))
        self._stopped = False

    def open(self) -> BinaryIO:
        """Returns the file for the unpickler. A small pickle is one frame, read at once."""
        chunks = self.scan()
        if not self._stopped:
            return io.BufferedReader(_Stream(chunks, self.scan), _CHUNK_BYTES)
        return io.BytesIO(_FRAME.pack(pickle.FRAME, len(chunks[0])) + chunks[0])

    def take(self, size: int) -> memoryview:
        """Returns the next bytes of the file, if it has that many."""
        start = self.position
        self.position = self._skip(start, size)
        return memoryview(self.data)[start : self.position]

    def branch(self) -> Scanner:
        """Returns a scanner for a second pickle that starts here, inside the first."""
        return Scanner(self.data, self.position, self._trusted)

    def scan(self) -> list[Any]:
        """Returns the next stretch of opcodes, in chunks."""
        data, start, rewritten = self.data, self.position, self._rewritten
        view, limit = memoryview(data), start + _CHUNK_BYTES
        out: list[Any] = []
        near = 0  # Between two long arrays are so few runs that it is quicker to match each.
        while start < limit:
            if start == len(data):
                raise EOFError("it ends early")
            code = data[start]
            if code in _LENGTHS:
                length = _LENGTHS[code]
                end = start + 1 + length.size
                end = self._skip(end, end > len(data) or length.unpack_from(data, start + 1)[0])
                parts: list[Any] = [view[start:end]]
                if code not in _ARGUMENTS:
                    parts = [
                        pickle.BINBYTES8,
                        view[start + 1 : end],
                        pickle.NONE + _call(BYTEARRAY8),
                    ]
                if end - start > _CHUNK_BYTES:  # Spares it a copy.
                    self.position = end
                    return [b"".join(out), *parts]
                out += parts
                start, near = end, 4 if end - start > 256 else 0
            elif code == _STOP:
                out.append(pickle.STOP)
                start, limit, self._stopped = start + 1, 0, True
            elif (
                code == _FRAME_CODE
            ):  # Frames only group opcodes, and rewriting changes their size.
                start = self._skip(start, _FRAME.size)
                self._skip(start, _FRAME.unpack_from(data, start - _FRAME.size)[1])
            elif code == _SETITEMS and data.startswith(pickle.BUILD, start + 1):
                out += rewritten[pickle.SETITEMS], rewritten[pickle.BUILD]
                start, limit = start + 2, 0
            elif code == _PROTO:
                start = self._skip(start, 2)
                if data[start - 1] >= len(_PROTOCOLS):
                    raise ValueError(f"pickle protocol {data[start - 1]} is unknown")
                out.append(_PROTOCOLS[data[start - 1]])
            elif near:
                near -= 1
                start += self._one_run(start, out)
            else:
                # An opcode that the window cuts is left to `_one_run`.
                start += self._runs(view[start:limit], out) or self._one_run(start, out)
        self.position = start
        return [b"".join(out)]

    def _skip(self, start: int, size: int) -> int:
        if start + size > len(self.data):
            raise EOFError(
                f"it claims {size} more bytes and holds {max(len(self.data) - start, 0)}"
            )
        return start + size

    def _runs(self, window: memoryview, out: list[Any]) -> int:
        """Adds the opcodes up to the first that the tokenizer leaves. Returns their size."""
        parts: list[Any] = self._tokenizer.split(window)  # Gap, run, opcode, gap, run, opcode, ...
        opcodes = parts[2::3]
        count = opcodes.index(None)
        del parts[3 * count + 2 :]
        size = sum(map(len, parts[1::3])) + count
        parts[2::3] = map(self._rewritten.__getitem__, opcodes[:count])
        out += parts
        return size

    def _one_run(self, start: int, out: list[Any]) -> int:
        """Adds one run or one rare opcode, and returns its size. Or else refuses the opcode."""
        match: Any = self._tokenizer.match(self.data, start)
        run, opcode = match.groups()
        if opcode:
            out += run, self._rewritten[opcode]
            return len(run) + 1
        if run:
            out.append(run)
            return len(run)
        code = self.data[start]
        if code in _EXTENSIONS:
            if not self._trusted:
                raise UnsafeFileError(f"It names a class by a copyreg extension code. {TRUST_HINT}")
            out.append(self.data[start : self._skip(start + 1, _ARGUMENTS[code])])
            return len(out[-1])
        if code in _EXTERNAL:
            collections.deque(pickletools.genops(self.data), 0)  # Raises if it is just damage.
            raise WrongFormatError(
                "It refers to data outside itself, which only its writer can supply."
            )
        if code in pickle.PUT + pickle.LONG_BINPUT:
            raise ValueError("it claims more objects than it holds")
        raise ValueError("it ends early" if code in _ARGUMENTS else f"{code:#04x} is no opcode")


class _Stream(io.RawIOBase):
    """A file of chunks, which asks for more only when all have been read."""

    def __init__(self, chunks: list[Any], more: Callable[[], list[Any]]) -> None:
        self._chunks = list(filter(None, chunks))
        self._more = more

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._chunks:
            self._chunks = list(filter(None, self._more()))
        chunk = memoryview(self._chunks[0])
        size = min(len(buffer), len(chunk))
        buffer[:size] = chunk[:size]
        self._chunks[:1] = [chunk[size:]] if size < len(chunk) else []
        return size
