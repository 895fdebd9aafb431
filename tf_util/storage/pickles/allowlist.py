"""The globals that an untrusted pickle may name. Each is served by a builder that checks."""

from __future__ import annotations

import collections
from typing import Any, Callable

from tf_util.storage.errors import UnsafeFileError
from tf_util.storage.pickles import arrays, limits

_RENAMED_MODULES = {
    "__builtin__": "builtins",
    "copy_reg": "copyreg",
    "numpy._core.multiarray": "numpy.core.multiarray",
    "numpy._core.numeric": "numpy.core.numeric",
    "sklearn.externals.joblib.numpy_pickle": "joblib.numpy_pickle",
}
_MOVED_CLASSES = {
    "tensor2tensor.envs.time_step.TimeStep": "tf_util.TimeStep",
    "tensor2tensor.envs.trajectory.Trajectory": "tf_util.Trajectory",
    "tensor2tensor.envs.trajectory.BatchTrajectory": "tf_util.BatchTrajectory",
}


def current_name(module: str, name: str) -> str:
    """Returns the one dotted name of a global that has had several."""
    dotted = f"{_RENAMED_MODULES.get(module, module)}.{name}"
    return _MOVED_CLASSES.get(dotted, dotted)


class Global:
    """Stands in for a class or function, so that a pickle never holds the real one."""

    __slots__ = ("build", "name")

    def __init__(self, name: str, build: Callable[..., Any]) -> None:
        self.name = name
        self.build = build

    def __str__(self) -> str:
        return self.name


class Unfinished:
    """Stands in for an object until the pickle supplies its state; `finish(state)` makes it."""

    __slots__ = ("finish", "value")

    def __init__(self, finish: Callable[[Any], Any]) -> None:
        self.finish = finish
        self.value: Any = self

    def __str__(self) -> str:
        return "an unfinished object"


def find_global(module: str, name: str, classes: tuple[type, ...]) -> Global:
    """Returns the stand-in for a global, or refuses it by name."""
    dotted = current_name(module, name)
    for kind in classes:
        if dotted == f"{kind.__module__}.{kind.__name__}":
            return Global(dotted, kind if issubclass(kind, tuple) else _instance(kind))
    if dotted not in _BUILDERS:
        raise _refusal(f"{module}.{name}")
    return Global(dotted, _BUILDERS[dotted])


def _refusal(name: str) -> UnsafeFileError:
    return UnsafeFileError(
        f"It uses {name[:200]!r}, which could run code: only arrays, plain data and tf_util's own "
        f"classes are admitted. {limits.TRUST_HINT}"
    )


def _never_called(*_: object) -> None:
    raise _refusal("a constructor that no pickle of data calls")


def _instance(kind: Any) -> Callable[[], Unfinished]:
    def finish(state: object) -> object:
        instance = object.__new__(kind)
        instance.__setstate__(state)
        return instance

    return lambda: Unfinished(finish)


def _reconstructor(kind: Global, _base: Global, fields: tuple[Any, ...] | None) -> Any:
    """Protocols 0 and 1 create instances through this function."""
    if not kind.name.startswith("tf_util."):
        raise _refusal(kind.name)
    return kind.build(*_listed(fields or ()))


def _listed(items: Any) -> Any:
    # An array with an axis of size 0 could yield far more items than the file has bytes.
    if type(items) not in (list, tuple):
        raise ValueError("a collection has no list of items")
    return items


def _members(items: Any) -> Any:
    limits.check_keys(_listed(items))
    return items


def _ordered_dict(pairs: Any = ()) -> collections.OrderedDict[Any, Any]:
    limits.check_keys(key for key, _ in _listed(pairs))
    return collections.OrderedDict(pairs)


def _raw(data: Any = b"", encoding: str = "latin1") -> Any:
    if encoding not in ("latin1", "latin-1"):
        raise ValueError("bytes have an unknown encoding")
    return arrays.as_bytes(data)


_BUILDERS: dict[str, Callable[..., Any]] = {
    "_codecs.encode": _raw,
    "builtins.bytearray": lambda *raw: bytearray(_raw(*raw)),
    "builtins.bytes": lambda: b"",
    "builtins.complex": complex,
    "builtins.frozenset": lambda items=(): frozenset(_members(items)),
    "builtins.object": _never_called,
    "builtins.set": lambda items=(): set(_members(items)),
    "builtins.tuple": _never_called,
    "collections.OrderedDict": _ordered_dict,
    "collections.deque": lambda items=(), maxlen=None: collections.deque(_listed(items), maxlen),
    "copyreg._reconstructor": _reconstructor,
    "numpy.core.multiarray._reconstruct": lambda *_: Unfinished(arrays.array_from_state),
    "numpy.core.multiarray.scalar": arrays.make_scalar,
    "numpy.core.numeric._frombuffer": arrays.array_from_buffer,
    "numpy.dtype": lambda code, *_: Unfinished(lambda state: arrays.make_dtype(code, state)),
    "numpy.ndarray": _never_called,
}
