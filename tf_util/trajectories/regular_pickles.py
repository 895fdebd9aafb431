"""Loads regular trajectories with the C unpickler, which is far faster than the checking one.

The C unpickler believes whatever it reads, and so does NumPy's `__setstate__`. They are given only
pickles that match `trajectory_grammar`, and only the callables below. Each of those accepts the
arguments of one place in that grammar, and so fails in any other.
"""

from __future__ import annotations

import io
import pickle
import struct
from typing import Any

import numpy as np

from tf_util.storage.pickles.allowlist import current_name
from tf_util.storage.pickles.arrays import array_from_buffer
from tf_util.trajectories.trajectory import TimeStep, Trajectory
from tf_util.trajectories.trajectory_grammar import trajectory_pattern

_PROTOCOLS = {pickle.PROTO + bytes([protocol]): protocol for protocol in (3, 4, 5)}
_FRAME = struct.Struct("<cQ")
_LARGE_BYTES = struct.Struct("<cI")
_DTYPES = {np.dtype(code).str[1:]: np.dtype(code) for code in "?bBhHiIqQlLefdFD"}
_LEAVES = frozenset(
    [type(None), bool, int, float, str, np.ndarray, *(dtype.type for dtype in _DTYPES.values())]
)


def load_regular(data: bytes, start: int, sizes: frozenset[int]) -> Trajectory | None:
    """Returns the trajectory pickled from `start` on, or None if it is not regular and sound."""
    protocol = _PROTOCOLS.get(data[start : start + 2])
    if protocol is None:
        return None
    try:
        framed = _as_one_frame(data, start + 2)
        if trajectory_pattern(protocol, sizes).fullmatch(framed, _FRAME.size):
            return _Unpickler(io.BytesIO(framed)).load()
    except Exception:  # The checking unpickler will say what is wrong.
        pass
    return None


def array_sizes(trajectory: Trajectory) -> frozenset[int]:
    """Returns the sizes in bytes that `load_regular` must be told for episodes like this one."""
    return frozenset(
        leaf.nbytes
        for step in trajectory.time_steps
        for field in step
        for leaf in (field.values() if type(field) is dict else [field])
        if type(leaf) is np.ndarray
    )


def _as_one_frame(data: bytes, position: int) -> bytes:
    """Joins the frames, which may end anywhere. The unpickler then needs only one read."""
    view, parts = memoryview(data), []
    while position < len(data):
        start, end = position, len(data)
        if data[position] == pickle.FRAME[0]:
            start += _FRAME.size
            end = start + _FRAME.unpack_from(data, position)[1]
        elif data[position] == pickle.BINBYTES[0]:  # Large data lies between frames.
            end = start + _LARGE_BYTES.size + _LARGE_BYTES.unpack_from(data, position)[1]
        if end > len(data):
            raise EOFError
        parts.append(view[start:end])
        position = end
    return b"".join([_FRAME.pack(pickle.FRAME, sum(map(len, parts))), *parts])


def _new_dtype(code: str, align: int, _copy: int) -> np.dtype:
    if align != 0:
        raise ValueError
    return np.dtype(_DTYPES[code], False, True)


def _new_array(kind: object, _shape: object, code: object) -> np.ndarray:
    if kind is not _NDARRAY or type(code) is not bytes:
        raise ValueError
    return np.empty(0)


class _NewTimeStep:
    def __new__(cls, *fields: Any) -> Any:
        if len(fields) != len(TimeStep._fields):
            raise ValueError
        if not _LEAVES.issuperset(map(type, fields)):
            for field in fields:
                leaves = (*field, *field.values()) if type(field) is dict else (field,)
                if not _LEAVES.issuperset(map(type, leaves)):
                    raise ValueError
        return tuple.__new__(TimeStep, fields)


_NDARRAY = object()  # The real class could be made to read any memory.
_GLOBALS = {
    "numpy.core.multiarray._reconstruct": _new_array,
    "numpy.core.multiarray.scalar": np.float64().__reduce__()[0],
    "numpy.core.numeric._frombuffer": lambda data, dtype, shape, order: array_from_buffer(
        data, dtype, shape, order
    ),
    "numpy.dtype": _new_dtype,
    "numpy.ndarray": _NDARRAY,
    "tf_util.TimeStep": _NewTimeStep,
    "tf_util.Trajectory": Trajectory,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _GLOBALS[current_name(module, name)]
