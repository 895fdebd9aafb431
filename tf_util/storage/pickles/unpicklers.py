"""Unpicklers for pickle and joblib files of any protocol, whichever NumPy wrote them.

They extend the standard library's Python unpickler, as joblib does: the C one has no hooks for
single opcodes.
"""

from __future__ import annotations

import collections
import importlib
import io
import pickle
import struct
from typing import Any, Callable, ClassVar, Dict

import numpy as np

from tf_util.storage.pickles import arrays, limits
from tf_util.storage.pickles.allowlist import Global, Unfinished, current_name, find_global

_Unpickler: Any = pickle._Unpickler
_Dispatch = Dict[int, Callable[[Any], None]]

_JOBLIB_ARRAY = "joblib.numpy_pickle.NumpyArrayWrapper"
_BYTEARRAY8 = b"\x96"  # Protocol 5, which Python 3.7 lacks, adds only this opcode to files.
_NEWEST_PROTOCOL = 5


class _Stream(io.BytesIO):
    """Data in memory that refuses a read past its end, so no claimed size is ever allocated."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.size = len(data)

    def read(self, size: Any = -1) -> bytes:
        if not 0 <= size <= self.size - self.tell():
            raise EOFError(f"it claims {size} more bytes and holds {self.size - self.tell()}")
        return super().read(size)

    def readline(self, size: Any = -1) -> bytes:
        line = super().readline(size)
        if not line.endswith(b"\n"):
            raise EOFError("it ends in the middle of a line")
        return line


class _Memo(Dict[int, Any]):
    """The pickle's table of earlier objects, in which a finished object replaces its stand-in."""

    def __getitem__(self, index: int) -> Any:
        found = super().__getitem__(index)
        return found.value if type(found) is Unfinished else found


class TrustingUnpickler(_Unpickler):
    """Loads anything, and so runs whatever code the file names."""

    dispatch: ClassVar[_Dispatch] = dict(_Unpickler.dispatch)

    def __init__(self, source: bytes | _Stream, classes: tuple[type, ...]) -> None:
        self.classes = classes
        self.stream = _Stream(source) if isinstance(source, bytes) else source
        super().__init__(self.stream, encoding="latin1")  # Python 2 kept arrays in strings.
        self.memo = _Memo()

    def find_class(self, module: str, name: str) -> Any:
        """Imports a global from where it lives now."""
        dotted = current_name(module, name)
        if dotted == _JOBLIB_ARRAY:
            return Global(dotted, lambda: Unfinished(self._read_joblib_array))
        return self._find(module, name)

    def _find(self, module: str, name: str) -> Any:
        if current_name(module, name).startswith("tf_util.") and module.startswith("tensor2"):
            module = "tf_util"
        elif module.startswith(("numpy.core", "numpy._core")):
            package = "numpy._core" if int(np.__version__.split(".")[0]) >= 2 else "numpy.core"
            module = ".".join([package, *module.split(".")[2:]])
            return getattr(importlib.import_module(module), name)
        return super().find_class(module, name)

    def _read_joblib_array(self, state: dict[str, Any]) -> Any:
        """Reads the data that joblib puts between opcodes, right after an array's description."""
        dtype, shape = state["dtype"], state["shape"]
        if dtype.hasobject:
            return type(self)(self.stream, self.classes).load()
        if state.get("numpy_array_alignment_bytes") is not None:
            self.stream.read(self.stream.read(1)[0])
        data = self.stream.read(arrays.element_count(shape) * dtype.itemsize)
        return arrays.make_array(data, dtype, shape, state["order"])

    def _load_proto(self) -> None:
        self.proto = self.read(1)[0]
        if self.proto > _NEWEST_PROTOCOL:
            raise ValueError(f"pickle protocol {self.proto} is unknown")

    def _load_bytearray8(self) -> None:
        (size,) = struct.unpack("<Q", self.read(8))
        self.append(bytearray(self.read(size)))

    def _load_newobj(self) -> None:
        if type(self.stack[-2]) is Global:
            self._call_stand_in()
        else:
            self.load_newobj()

    def _load_build(self) -> None:
        if type(self.stack[-2]) is Unfinished:
            self._finish_stand_in()
        else:
            self.load_build()

    def _call_stand_in(self) -> None:
        arguments = self.stack.pop()
        self.stack[-1] = self.stack[-1].build(*arguments)

    def _finish_stand_in(self) -> None:
        state = self.stack.pop()
        unfinished = self.stack[-1]
        self.stack[-1] = unfinished.value = unfinished.finish(state)

    dispatch[pickle.PROTO[0]] = _load_proto
    dispatch[_BYTEARRAY8[0]] = _load_bytearray8
    dispatch[pickle.NEWOBJ[0]] = _load_newobj
    dispatch[pickle.BUILD[0]] = _load_build


def _guarded(opcode: bytes, check: Callable[[Any], None]) -> Callable[[Any], None]:
    """Returns the standard handler of an opcode, preceded by `check(unpickler)`."""
    handler = _Unpickler.dispatch[opcode[0]]

    def guarded(unpickler: Any) -> None:
        check(unpickler)
        handler(unpickler)

    return guarded


def _check_filling(target: object, kinds: Any, keys: list[Any]) -> None:
    if not isinstance(target, kinds):
        raise ValueError("items are added to something that cannot hold them")
    limits.check_keys(keys)


_LISTS = (list, collections.deque)
# After a MARK, `stack` holds the items and `metastack[-1]` ends with their container.
_GUARDS: dict[bytes, Callable[[Any], None]] = {
    pickle.APPEND: lambda u: _check_filling(u.stack[-2], _LISTS, []),
    pickle.APPENDS: lambda u: _check_filling(u.metastack[-1][-1], _LISTS, []),
    pickle.SETITEM: lambda u: _check_filling(u.stack[-3], dict, u.stack[-2:-1]),
    pickle.SETITEMS: lambda u: _check_filling(u.metastack[-1][-1], dict, u.stack[::2]),
    pickle.ADDITEMS: lambda u: _check_filling(u.metastack[-1][-1], set, u.stack),
    pickle.DICT: lambda u: limits.check_keys(u.stack[::2]),
    pickle.FROZENSET: lambda u: limits.check_keys(u.stack),
    pickle.MARK: lambda u: limits.check_nesting(len(u.metastack)),
}
# These reach objects without `find_class`, or call them in ways that no pickle of data needs.
_UNUSED_OPCODES = pickle.EXT1 + pickle.EXT2 + pickle.EXT4 + pickle.NEWOBJ_EX + b"\x97\x98"


class SafeUnpickler(TrustingUnpickler):
    """Loads only arrays, plain data and tf_util's own classes, within the stated limits."""

    dispatch: ClassVar[_Dispatch] = {
        **{
            opcode: handler
            for opcode, handler in TrustingUnpickler.dispatch.items()
            if opcode not in _UNUSED_OPCODES
        },
        **{opcode[0]: _guarded(opcode, check) for opcode, check in _GUARDS.items()},
    }

    def __init__(self, source: bytes | _Stream, classes: tuple[type, ...]) -> None:
        super().__init__(source, classes)
        # Honest data is copied at most twice: from text to bytes, and from bytes to an array.
        self._copy_budget = 4 * self.stream.size + 2**20

    def load(self) -> Any:
        """Returns the value in the file."""
        value = super().load()
        limits.check_structure(value, self.stream.size + limits.MAX_REPEATED_ITEMS)
        return value

    def _find(self, module: str, name: str) -> Global:
        return find_global(module, name, self.classes)

    def _instantiate(self, *_: object) -> None:
        raise ValueError("it holds an instance of a Python 2 class")

    def _load_call(self) -> None:
        if type(self.stack[-2]) is not Global or type(self.stack[-1]) is not tuple:
            raise ValueError("it calls something that is not a constructor")
        self._charge(self.stack[-1])
        self._call_stand_in()

    def _load_build(self) -> None:
        target, state = self.stack[-2:]
        if type(target) is not Unfinished or target.value is not target:
            raise ValueError("it sets the state of an object that takes none")
        if type(state) not in (tuple, dict):
            raise ValueError("an object has an invalid state")
        self._charge(state.values() if type(state) is dict else state)
        self._finish_stand_in()

    def _charge(self, parts: Any) -> None:
        """Stops a file from having one stretch of its data copied again and again."""
        for part in parts:
            self._copy_budget -= len(part) if isinstance(part, _SIZED) else 1
        if self._copy_budget < 0:
            raise ValueError("it claims more data than it holds")

    dispatch[pickle.REDUCE[0]] = dispatch[pickle.NEWOBJ[0]] = _load_call
    dispatch[pickle.BUILD[0]] = _load_build


_SIZED = (str, bytes, bytearray, list, tuple)
