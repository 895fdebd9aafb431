"""The globals that an untrusted pickle may name. In place of each it gets a builder that checks."""

from __future__ import annotations

import collections
from typing import Any, Callable, Mapping

from tf_util.storage.errors import UnsafeFileError
from tf_util.storage.pickles import arrays, limits
from tf_util.storage.pickles.arrays import Inert

Classes = Mapping[type, Callable[[Any], object]]
"""Further classes to allow, each with a check that raises `ValueError` for a bad instance."""

JOBLIB_ARRAY = "joblib.numpy_pickle.NumpyArrayWrapper"

_RENAMED_MODULES = {
    "__builtin__": "builtins",
    "copy_reg": "copyreg",
    "numpy._core.multiarray": "numpy.core.multiarray",
    "numpy._core.numeric": "numpy.core.numeric",
    "numpy.rec": "numpy",
    "sklearn.externals.joblib.numpy_pickle": "joblib.numpy_pickle",
    "tensor2tensor.envs.time_step": "tf_util",
    "tensor2tensor.envs.trajectory": "tf_util",
    "tf_util.rl.batch_trajectory": "tf_util",
    "tf_util.rl.trajectory": "tf_util",
}


def current_name(module: str, name: str) -> str:
    """Returns the one dotted name of a global that has had several."""
    return f"{_RENAMED_MODULES.get(module, module)}.{name}"


def refusal(name: str) -> UnsafeFileError:
    """Returns the error for a global that is not allowed."""
    return UnsafeFileError(
        f"It uses {name[:200]!r}, which could run code: only arrays, plain data and tf_util's own "
        f"classes are allowed. {limits.TRUST_HINT}"
    )


class JoblibArray:
    """Stands for joblib's description of an array, whose bytes follow it in the file."""


class Builders:
    """The builders, which share the budget of the pickle that is being loaded."""

    def __init__(self, classes: Classes) -> None:
        self.classes = classes
        self._stand_ins = {
            f"{kind.__module__}.{kind.__name__}": _stand_in(kind) for kind in classes
        }
        self.budget = limits.Budget()
        self.arrays = arrays.ArrayBuilder(self.budget)

    def find(self, dotted: str) -> Any:
        """Returns what stands for a global, or None if it is not allowed."""
        if dotted in _BUILDERS:
            return _BUILDERS[dotted](self)
        return self._stand_ins.get(dotted)

    def _listed(self, items: Any) -> Any:
        # An array with an axis of size 0 could yield far more items than the file has bytes.
        if type(items) not in (list, tuple):
            raise ValueError("a collection has no list of items")
        self.budget.copy(len(items))
        return items

    def _set(self, items: Any = ()) -> set[Any]:
        self.budget.check_operands(self._listed(items))
        return set(items)

    def _frozenset(self, items: Any = ()) -> frozenset[Any]:
        return frozenset(self._set(items))

    def _deque(self, items: Any = (), maxlen: int | None = None) -> Any:
        return self.budget.hold(collections.deque(self._listed(items), maxlen))

    def _ordered_dict(self, pairs: Any = ()) -> collections.OrderedDict[Any, Any]:
        self.budget.check_operands([key for key, _ in self._listed(pairs)])
        return collections.OrderedDict(pairs)

    def _bytes(self, data: Any = b"", encoding: str = "latin1") -> bytes:
        if encoding not in ("latin1", "latin-1"):
            raise ValueError("bytes have an unknown encoding")
        self.budget.copy(len(data))
        return bytes(arrays.as_bytes(data))

    def _bytearray(self, data: Any = b"", encoding: str = "latin1") -> bytearray:
        return bytearray(self._bytes(data, encoding))

    def _instance(self, kind: Any, _base: object, fields: Any) -> Any:
        """Protocols 0 and 1 create instances through `copyreg._reconstructor`."""
        if not any(kind is allowed for allowed in (*self._stand_ins.values(), JoblibArray)):
            return Inert
        return kind(*self._listed(fields or ()))


def _stand_in(kind: type) -> type:
    """Returns a class that makes a blank instance. The real constructor could be asked for much."""
    if issubclass(kind, tuple):
        return kind
    return type(kind.__name__, (), {"__new__": lambda _: object.__new__(kind)})


_BUILDERS: dict[str, Callable[[Builders], Any]] = {
    "_codecs.encode": lambda b: b._bytes,
    "builtins.bytearray": lambda b: b._bytearray,
    "builtins.bytes": lambda b: b._bytes,
    "builtins.complex": lambda b: lambda real, imag: complex(real, imag),
    "builtins.frozenset": lambda b: b._frozenset,
    "builtins.object": lambda b: Inert,
    "builtins.set": lambda b: b._set,
    "builtins.tuple": lambda b: Inert,
    "collections.OrderedDict": lambda b: b._ordered_dict,
    "collections.deque": lambda b: b._deque,
    "copyreg._reconstructor": lambda b: b._instance,
    JOBLIB_ARRAY: lambda b: JoblibArray,
    "numpy.core.multiarray._reconstruct": lambda b: b.arrays.new_array,
    "numpy.core.multiarray.scalar": lambda b: b.arrays.scalar,
    "numpy.core.numeric._frombuffer": lambda b: b.arrays.from_buffer,
    "numpy.dtype": lambda b: b.arrays.new_dtype,
    "numpy.ndarray": lambda b: arrays.ArrayClass,
    "numpy.recarray": lambda b: arrays.RecordArrayClass,
    "numpy.record": lambda b: arrays.RecordClass,
}
