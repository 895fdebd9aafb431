"""A pattern for the opcodes of a regular trajectory's pickle, in protocols 3 to 5.

Regular means that each field of each step is None, a number, a short text, a numeric array, or a
flat dictionary of those. The pattern follows the opcodes one by one, so a pickle that matches:

- holds all the data that it claims, and numbers its memo modestly;
- sets a state only on what the call just before returned, and only in the forms below;
- hands each tuple that holds a reference straight to a call or a state, which checks it.

It cannot tell what a name or a reference stands for. `regular_pickles` sees to that.
"""

from __future__ import annotations

import functools
import re
from typing import Iterable, Pattern

_LONGEST_TEXT = 40
_SCALAR_SIZES = (4, 8, 1, 2, 16)

_REFERENCE = rb"h.|j...\0"
_SIZE = rb"(?:K.|M..)"
_CONSTANT = rb"[N\x88\x89]|K.|G.{8}|M..|J.{4}"


def _either(*patterns: bytes) -> bytes:
    return b"(?:" + b"|".join(patterns) + b")"


def _counted(opcode: bytes, width: int, sizes: Iterable[int]) -> bytes:
    """An opcode, a length of `width` bytes that is among `sizes`, and that many bytes."""
    forms = [
        re.escape(size.to_bytes(width, "little")) + b".{%d}" % size
        for size in sizes
        if size < 256**width
    ]
    return opcode + _either(*forms or [b"(?!)"])


@functools.lru_cache(maxsize=32)
def trajectory_pattern(protocol: int, array_sizes: frozenset[int]) -> Pattern[bytes]:
    """Returns the pattern for what follows the protocol number, with frames removed.

    A pattern cannot read a length and skip that far, so it is told the arrays' sizes in bytes.
    """
    text_sizes = range(_LONGEST_TEXT + 1)
    if protocol == 3:
        memoize = rb"(?:q.|r..[\0-\3]\0)"
        text = _either(_REFERENCE, _counted(b"X", 4, text_sizes) + memoize)
        name = _either(_REFERENCE, rb"c[\w.]+\n\w+\n" + memoize)
        steps_key = rb"X\x0b\0\0\0_time_steps" + memoize
    else:
        memoize = rb"\x94"
        text = _either(_REFERENCE, _counted(rb"\x8c", 1, text_sizes) + memoize)
        name = _either(_REFERENCE, text + rb"{2}\x93" + memoize)
        steps_key = rb"\x8c\x0b_time_steps" + memoize
    call = memoize + b"R" + memoize
    set_state = b"t" + memoize + b"b"

    new_dtype = name + text + rb"(?:\x89\x88|K\0K\x01)\x87" + call
    numeric_state = rb"\(K\x03" + text + rb"NNNJ\xff{4}J\xff{4}K\0" + set_state
    dtype = _either(_REFERENCE, new_dtype + numeric_state)
    shapes = [_SIZE + rb"\x85", _SIZE + rb"{2}\x86", _SIZE + rb"{3}\x87", rb"\(" + _SIZE + b"{4}t"]
    shape = _either(_either(*shapes) + memoize, rb"\)")
    sizes = sorted(array_sizes)
    data = _either(_counted(b"C", 1, sizes), _counted(b"B", 4, sizes)) + memoize
    if protocol == 5:
        data = _either(_counted(rb"\x96", 8, sizes) + memoize, data)
        array = rb"\(" + data + dtype + shape + text + b"t" + call
    else:
        empty = name + rb"K\0\x85" + memoize + _either(_REFERENCE, rb"C\x01b" + memoize) + rb"\x87"
        array = empty + call + rb"\(K\x01" + shape + dtype + rb"[\x88\x89]" + data + set_state
    scalar_data = _either(_counted(b"C", 1, _SCALAR_SIZES) + memoize, _REFERENCE)
    scalar = dtype + scalar_data + rb"\x86" + call

    leaf = _either(_CONSTANT, name + _either(scalar, array), text)
    entry = _either(text + leaf)
    dictionary = rb"\}" + memoize + _either(rb"\(" + entry + b"+u", entry + b"s", b"")
    step = name + rb"\(" + _either(leaf, dictionary) + b"{6}t" + memoize + rb"\x81" + memoize
    steps = rb"\]" + memoize + _either(step, rb"[(ae]") + b"*"
    trajectory = name + rb"\)\x81" + memoize + rb"\}" + memoize + steps_key + steps + rb"sb\."
    return re.compile(trajectory, re.DOTALL)
