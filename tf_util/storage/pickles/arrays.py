"""Rebuilds pickled NumPy objects, with every claim checked against the data.

NumPy's own `__setstate__` methods believe what they are told, so that one wrong byte in a dtype
makes an array read its numbers as pointers. Here dtypes come from NumPy's public constructor, and
an array's `__setstate__` gets only such a dtype, a checked shape and data of the right size.
"""

from __future__ import annotations

import functools
import operator
import re
from typing import Any, Dict, Tuple

import numpy as np

from tf_util.storage.errors import UnsafeFileError
from tf_util.storage.pickles import limits

_TYPE_CODE = re.compile(r"[biufcmMOSV]\d{1,9}|U\d{1,8}")
_MAX_RANK = 32
_SMALL = 64  # A copy of so few bytes or items costs no more than the array around it.
_ALIGNED_FLAG = 0x80
# The commonest dtypes, by type code, each with the state that it is pickled with.
_NUMERIC = {
    dtype.str[1:]: (dtype, dtype.__reduce__()[2]) for dtype in map(np.dtype, "?bBhHiIqQlLefdFD")
}
_Layouts = Tuple[Any, Dict[int, Tuple[int, ...]]]
_NO_LAYOUTS: _Layouts = (None, {})
_SCALAR: Any = np.float64().__reduce__()[0]


class Inert:
    """Stands for a class or function that is not allowed, and for whatever a pickle makes of it."""

    def __new__(cls, *args: object, **kwargs: object) -> Any:
        """Returns `Inert` itself, which can be called and instantiated again."""
        if len(args) + len(kwargs) > 1000:
            raise UnsafeFileError(f"A call in it has over 1000 arguments. {limits.TRUST_HINT}")
        return Inert

    @staticmethod
    def extend(items: object) -> None:
        """Ignores what a pickle appends."""


class ArrayClass(Inert):
    """Stands for `numpy.ndarray`, whose constructor can be made to read any memory."""


class RecordArrayClass(Inert):
    """Stands for `numpy.recarray`."""


class RecordClass(Inert):
    """Stands for `numpy.record`."""


class ArrayBuilder:
    """Makes the dtypes, arrays and scalars of one load at a time."""

    def __init__(self, budget: limits.Budget) -> None:
        self._budget = budget
        # For each numeric dtype, the shape that last passed the checks with each size in bytes.
        self._layouts: dict[str, _Layouts] = {
            code: (found[0], {}) for code, found in _NUMERIC.items()
        }
        self.scalar: Any = functools.partial(_SCALAR)
        self.start()

    def start(self) -> None:
        """Forgets the dtypes of the last load."""
        # A pickle refers to a dtype by an object that it can still change. So these go by its id.
        self._codes: dict[int, Any] = {}
        self._dtypes: dict[int, np.dtype] = {}
        self._numeric: dict[int, _Layouts] = {}
        self._field_counts: dict[int, tuple[int, int]] = {}
        self._alive: list[np.dtype] = []
        self._make_scalars_by(_SCALAR)

    def _make_scalars_by(self, function: Any) -> None:
        """Changes `scalar` in place, as the pickle may hold it already.

        NumPy's own function is much faster than ours, and is safe while all dtypes are numeric.
        """
        self.scalar.__setstate__((function, (), None, None))

    def new_dtype(self, code: Any, _align: object = False, _copy: object = True) -> Any:
        """Stands for `numpy.dtype`. The result is of no use until `finish_dtype`."""
        if type(code) is str and code in _NUMERIC:
            kind: Any = _NUMERIC[code][0]
        elif type(code) is str and _TYPE_CODE.fullmatch(code):
            kind = object if code[0] == "O" else code
        elif code is RecordClass:
            kind = np.record
        elif code is Inert:
            self._make_scalars_by(self._checked_scalar)
            return Inert
        else:
            raise ValueError("a dtype is invalid")
        if code not in _NUMERIC:
            self._make_scalars_by(self._checked_scalar)
        dtype = np.dtype(kind, False, True)
        self._alive.append(dtype)
        self._codes[id(dtype)] = code
        return dtype

    def finish_dtype(self, target: Any, state: Any) -> np.dtype:
        """Gives a new dtype its byte order, fields or unit."""
        key = id(target)
        code = self._codes.pop(key, None)
        if code is None or type(state) is not tuple:
            raise ValueError("a dtype has an invalid state")
        if code in _NUMERIC and state == _NUMERIC[code][1]:
            self._dtypes[key], _ = self._numeric[key] = self._layouts[code]
        else:
            self._dtypes[key] = self._make_dtype(code, state, key)
            target.__setstate__(self._dtypes[key].__reduce__()[2])  # The result may hold it too.
        return target

    def checked_dtype(self, dtype: object) -> np.dtype:
        """Returns the dtype that an object of the pickle stands for."""
        if id(dtype) not in self._dtypes:
            raise ValueError("an array has an invalid dtype")
        return self._dtypes[id(dtype)]

    def _make_dtype(self, code: Any, state: tuple[Any, ...], key: int) -> np.dtype:
        order, subarray, names, fields, itemsize = state[1:6]
        if type(order) is not str or order not in ("<", ">", "|", "="):
            raise ValueError("a dtype is invalid")
        has_parts = subarray is not None or names is not None
        if not has_parts if code is RecordClass else has_parts and code[0] != "V":
            raise ValueError("a dtype's fields do not fit its type")
        if subarray is not None:
            (member,) = self._members([subarray[0]], key)
            return np.dtype((member, checked_shape(subarray[1])))
        if names is not None:
            if type(names) is not tuple or not all(type(name) is str for name in names):
                raise ValueError("a field name is invalid")
            self._budget.copy(len(names))
            titles = [fields[name][2] if len(fields[name]) > 2 else None for name in names]
            layout: Any = {
                "names": list(names),
                "formats": self._members([fields[name][0] for name in names], key),
                "offsets": [operator.index(fields[name][1]) for name in names],
                "titles": [title if type(title) is str else None for title in titles],
                "itemsize": operator.index(itemsize),
                "aligned": bool(operator.index(state[7]) & _ALIGNED_FLAG),
            }
            return np.dtype((np.record, np.dtype(layout)) if code is RecordClass else layout)
        if code[0] in "mM":
            unit, count = state[8][1][:2]
            unit = str(as_bytes(unit), "ascii")
            if not unit.isalpha() or operator.index(count) < 1:
                raise ValueError("a unit of time is invalid")
            code += "" if unit == "generic" else f"[{count}{unit}]"
        return np.dtype(object if code[0] == "O" else order + code)

    def _members(self, members: list[Any], key: int) -> list[np.dtype]:
        """Returns the dtypes within another. NumPy visits all that they hold, by recursion."""
        counts = [self._field_counts.get(id(member), (0, 1)) for member in members]
        depth, total = 1 + max([0] + [d for d, _ in counts]), sum(n for _, n in counts)
        limits.check_nesting(depth)
        if total > limits.MAX_FIELDS:
            raise UnsafeFileError(
                f"A record passes the limit of {limits.MAX_FIELDS} fields. {limits.TRUST_HINT}"
            )
        self._field_counts[key] = depth, max(total, 1)
        return [self.checked_dtype(member) for member in members]

    def new_array(self, kind: object, _shape: object, _code: object) -> Any:
        """Stands for NumPy's `_reconstruct`. The result is empty until `finish_array`."""
        if kind is ArrayClass:
            return np.empty(0)
        return np.recarray(0, float) if kind is RecordArrayClass else Inert

    def finish_array(self, target: Any, state: Any) -> Any:
        """Fills an array in place, as the pickle may already refer to it."""
        _, shape, given, is_fortran, data = state
        if target.size:  # A record may be a view of its memory.
            raise ValueError("an array is filled twice")
        size = len(data)
        dtype, shapes = self._numeric.get(id(given), _NO_LAYOUTS)
        known = shapes.get(size)
        if known is None or shape != known or type(data) is not bytes:
            if given is Inert:
                return Inert
            dtype, known = self.checked_dtype(given), checked_shape(shape)
            if dtype.hasobject:
                self._check_objects(data, dtype, known)
                self._budget.hold(target)
            else:
                data = bytes(as_bytes(data))
                _check_size(data, dtype, known)
            if id(given) in self._numeric:
                shapes[size] = known
        if size > _SMALL:
            self._budget.copy(size)
        target.__setstate__((1, known, dtype, bool(is_fortran), data))
        return target

    def _check_objects(self, items: Any, dtype: np.dtype, shape: tuple[int, ...]) -> None:
        count = element_count(shape)
        if type(items) is not list or len(items) != count or dtype.shape:
            raise ValueError(f"an array claims {count} objects that it does not hold")
        if dtype.names is not None:
            self._budget.allocate(max(count, 1) * dtype.itemsize)
            self._budget.check_operands(items)

    def from_buffer(self, data: Any, given: Any, shape: Any, order: Any, axes: Any = None) -> Any:
        """Stands for NumPy's `_frombuffer`, through which protocol 5 stores arrays."""
        if given is Inert:
            return Inert
        if type(data) is not bytearray:
            self._budget.copy(len(data))
            data = bytearray(as_bytes(data))
        dtype, _ = self._numeric.get(id(given), _NO_LAYOUTS)
        if dtype is None or not data:
            self._budget.copy(len(data))
            array = make_array(
                data, self.checked_dtype(given), shape, order if axes is None else "C"
            )
        else:  # The view stops the pickle from resizing the memory under the array.
            array = np.frombuffer(memoryview(data), dtype)
            array = array.reshape(shape, order=order if axes is None else "C")
        return array if axes is None else array.transpose(checked_shape(axes))

    def _checked_scalar(self, given: Any, data: Any) -> Any:
        if id(given) in self._numeric and type(data) is bytes:
            return _SCALAR(self._dtypes[id(given)], data)
        if given is Inert:
            return Inert
        dtype = self.checked_dtype(given)
        if not dtype.hasobject:
            self._budget.copy(len(data))
            return make_array(data, dtype, ())[()]
        if not isinstance(data, np.ndarray) or data.dtype != dtype or data.shape or not dtype.names:
            raise ValueError("a record does not hold its objects")
        return data[()]


def checked_shape(shape: Any) -> tuple[int, ...]:
    """Returns the shape if it is one."""
    if (
        type(shape) is not tuple
        or len(shape) > _MAX_RANK
        or not all(type(size) is int and 0 <= size < 2**63 for size in shape)
        or functools.reduce(operator.mul, filter(None, shape), 1) >= 2**56
    ):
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


def make_array(data: Any, dtype: np.dtype, shape: Any, order: Any = "C") -> np.ndarray:
    """Returns a new, writable array of raw bytes."""
    data = as_bytes(data)
    _check_size(data, dtype, shape)
    if not data:
        return np.zeros(shape, dtype)
    return np.frombuffer(data, dtype).reshape(shape, order=order).copy(order="K")


def _check_size(data: Any, dtype: np.dtype, shape: Any) -> None:
    count = element_count(shape)
    if dtype.shape or dtype.hasobject:
        raise ValueError("an array has an invalid dtype")
    if len(data) != count * dtype.itemsize:
        raise ValueError(f"an array claims {count * dtype.itemsize} bytes and holds {len(data)}")
    if count > 1 and not data:
        raise UnsafeFileError(f"An array in it has items of no size. {limits.TRUST_HINT}")
