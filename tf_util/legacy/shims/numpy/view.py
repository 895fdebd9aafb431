"""NumPy as the program sees it, where a name remains but has become stricter or changed meaning.

Libraries keep the real module, as they rely on the errors that these functions avoid.
"""

from __future__ import annotations

import functools
import sys
from types import ModuleType
from typing import Any, Callable, Sequence

import numpy as np

from tf_util.legacy.imports import patching, pickles

# `from numpy import *` did not hide these builtins.
_BUILTINS = set("abs bool complex float int long max min object pow round str unicode".split())


def _lenient(function: Callable[..., Any], first: Callable[[Any], Any] | None = None) -> Any:
    """Retries a refused call with ragged lists as arrays of objects."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if first and args:
            args = (first(args[0]), *args[1:])
        try:
            return function(*args, **kwargs)
        except ValueError as error:
            if "inhomogeneous" not in str(error):
                raise
            if first:
                return function([_as_array(item) for item in args[0]], *args[1:], **kwargs)
            if kwargs.get("dtype") is not None or (function in _CONVERTERS and args[1:]):
                raise
        named = {name: _as_array(value) for name, value in kwargs.items()}
        return function(*map(_as_array, args), **named)

    call.__module__ = __name__
    return call


def _as_array(value: Any) -> Any:
    """Returns a ragged sequence as an array of objects, and anything else as it is."""
    try:
        np.shape(value)
    except ValueError:
        return np.array(value, dtype=object)
    return value


def _as_sequence(arrays: Any) -> Any:
    return arrays if hasattr(arrays, "__getitem__") else list(arrays)


def array(object: Any, dtype: Any = None, copy: Any = True, **kwargs: Any) -> Any:
    """`np.array`, where `copy=False` copies if needed. Replay buffers call it for each row."""
    try:
        return np.array(object, dtype, copy=copy or _COPY_IF_NEEDED, **kwargs)
    except ValueError as error:
        if dtype is not None or "inhomogeneous" not in str(error):
            raise
    return np.array(_as_array(object), **kwargs)


def linspace(start: Any, stop: Any, num: Any = 50, *args: Any, **kwargs: Any) -> Any:
    """`np.linspace`, whose `num` may be a float."""
    return np.linspace(start, stop, int(num), *args, **kwargs)


_COPY_IF_NEEDED = None if np.lib.NumpyVersion(np.__version__) >= "2.0.0" else False
_CONVERTERS = (np.asarray, np.asanyarray)
_CHANGED = {
    "bool": bool,
    "long": int,
    "array": array,
    "linspace": linspace,
    **{
        name: _lenient(getattr(np, name))
        for name in """append asanyarray asarray copy reshape save savez savez_compressed
        shape squeeze transpose""".split()
    },
    **{
        name: _lenient(getattr(np, name), first=_as_sequence)
        for name in "column_stack dstack hstack stack vstack".split()
    },
}


def __getattr__(name: str) -> Any:
    """Lets the pickles of release 1.0 find the changed functions."""
    if name not in _CHANGED:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _CHANGED[name]


class _View(ModuleType):
    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(np, name))

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(np, name, value)
        super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return dir(np)

    def __reduce__(self) -> tuple[Any, ...]:
        return pickles.import_view, ("numpy",)


def import_view(name: str, fromlist: Sequence[str] = ()) -> ModuleType:
    """Returns what the program gets from `from <name> import <fromlist>`."""
    __import__(name, fromlist=fromlist)
    return view() if name == "numpy" else sys.modules[name]


@functools.lru_cache(maxsize=None)
def view() -> ModuleType:
    """Returns the module that the program gets from `import numpy`."""
    if np.lib.NumpyVersion(np.__version__) < "1.24.0":
        return np
    module = _View("numpy", np.__doc__)
    for name, value in _CHANGED.items():
        pickles.rename_in_view(value, "numpy", name)
    supplied = [name for name in vars(np) if f"numpy.{name}" in patching.SUPPLIED]
    exported = {*np.__all__, *supplied} - _BUILTINS
    vars(module).update(_CHANGED, __all__=sorted(exported), __spec__=np.__spec__)
    return module
