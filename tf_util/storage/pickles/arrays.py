"""Rebuilds pickled NumPy objects through NumPy's public constructors.

NumPy's own `__setstate__` methods believe what they are told, so that one wrong byte in a dtype
makes an array read its numbers as pointers. Here every claim is checked against the data.
"""

from __future__ import annotations

import functools
import operator
import re
from typing import Any

import numpy as np

_TYPE_CODE = re.compile(r"[biufcmMOSUV]\d{1,9}")
_MAX_RANK = 32


def make_dtype(code: str, state: tuple[Any, ...]) -> np.dtype:
    """Returns the dtype that NumPy pickles as a type code, such as `f4`, and a state."""
    order, subarray, names, fields, itemsize = state[1:6]
    if not _TYPE_CODE.fullmatch(code) or order not in ("<", ">", "|", "="):
        raise ValueError("a dtype is invalid")
    if subarray is not None:
        return np.dtype((_member_dtype(subarray[0]), checked_shape(subarray[1])))
    if names is not None:
        if not all(type(name) is str for name in names):
            raise ValueError("a field name is invalid")
        layout: Any = {
            "names": list(names),
            "formats": [_member_dtype(fields[name][0]) for name in names],
            "offsets": [operator.index(fields[name][1]) for name in names],
            "itemsize": operator.index(itemsize),
        }
        return np.dtype(layout)
    if code[0] in "mM":
        unit, count = state[8][1][:2]
        unit = str(as_bytes(unit), "ascii")
        if not unit.isalpha() or operator.index(count) < 1:
            raise ValueError("a unit of time is invalid")
        code += "" if unit == "generic" else f"[{count}{unit}]"
    return np.dtype(object if code[0] == "O" else order + code)


def _member_dtype(dtype: object) -> np.dtype:
    if not isinstance(dtype, np.dtype) or dtype.hasobject or dtype.base.names is not None:
        raise ValueError("the fields of a structured array must be numbers or text")
    return dtype


def checked_shape(shape: Any) -> tuple[int, ...]:
    """Returns the shape if it is one."""
    if type(shape) is not tuple or len(shape) > _MAX_RANK:
        raise ValueError("an array has an invalid shape")
    if not all(type(size) is int and 0 <= size < 2**63 for size in shape):
        raise ValueError("an array has an invalid shape")
    return shape


def element_count(shape: Any) -> int:
    """Returns the size of an array of this shape, free of overflow."""
    return functools.reduce(operator.mul, checked_shape(shape), 1)


def as_bytes(data: Any) -> bytes | bytearray | memoryview:
    """Returns raw data, which Python 2 pickled as text."""
    if isinstance(data, str):
        return data.encode("latin1")
    if not isinstance(data, (bytes, bytearray, memoryview)):
        raise ValueError("raw data is missing")
    return data


def make_array(data: Any, dtype: Any, shape: Any, order: Any = "C") -> np.ndarray:
    """Returns a new, writable array of raw bytes, or of a list if the dtype is `object`."""
    if not isinstance(dtype, np.dtype) or dtype.shape or order not in ("C", "F"):
        raise ValueError("an array has an invalid dtype or order")
    count = element_count(shape)
    if dtype.hasobject:
        return _object_array(data, count).reshape(shape)
    data = as_bytes(data)
    if len(data) != count * dtype.itemsize or (count > 1 and not data):
        raise ValueError(f"an array claims {count * dtype.itemsize} bytes and holds {len(data)}")
    if not data:
        return np.zeros(shape, dtype)
    return np.frombuffer(data, dtype).reshape(shape, order=order).copy(order="K")


def _object_array(items: Any, count: int) -> np.ndarray:
    if type(items) is not list or len(items) != count:
        raise ValueError(f"an array claims {count} objects that it does not hold")
    array = np.empty(count, object)
    for index, item in enumerate(items):
        # NumPy frees such arrays by unbounded recursion.
        if isinstance(item, np.ndarray) and item.dtype.hasobject:
            raise ValueError("an array of objects holds another")
        array[index] = item
    return array


def array_from_state(state: tuple[Any, ...]) -> np.ndarray:
    """Returns the array that pickle protocols up to 4 store as this state."""
    _, shape, dtype, is_fortran, data = state
    return make_array(data, dtype, shape, "F" if is_fortran else "C")


def array_from_buffer(data: Any, dtype: Any, shape: Any, order: Any, axes: Any = None) -> Any:
    """Returns the array that pickle protocol 5 stores as these arguments."""
    if axes is None:
        return make_array(data, dtype, shape, order)
    return make_array(data, dtype, shape).transpose(checked_shape(axes))


def make_scalar(dtype: Any, data: Any) -> Any:
    """Returns a NumPy scalar."""
    return make_array(as_bytes(data), dtype, ())[()]
