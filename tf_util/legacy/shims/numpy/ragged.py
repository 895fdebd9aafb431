"""Ragged lists as arguments: NumPy 1.18 made arrays of objects of them, and 1.24 refuses them."""

from __future__ import annotations

import functools
from types import ModuleType, SimpleNamespace
from typing import Any, Callable

import numpy as np

# The first argument of these is a sequence of arrays, and each of those may be ragged.
_JOINING = frozenset("column_stack concatenate dstack hstack row_stack stack vstack".split())


def is_refusal(error: ValueError) -> bool:
    """Whether NumPy raised this error for a ragged list."""
    return "inhomogeneous" in str(error)


def as_array(value: Any) -> Any:
    """Returns a ragged sequence as an array of objects, and anything else as it is."""
    try:
        np.shape(value)
    except ValueError:
        return np.array(value, dtype=object)
    return value


def patch_session(session: Any) -> None:
    """A feed could mix numbers with arrays of one number, as `[reward, reward + values]` does."""

    def as_feed(convert: Callable[..., Any]) -> Callable[..., Any]:
        def call(values: Any, *args: Any, **kwargs: Any) -> Any:
            try:
                return convert(values, *args, **kwargs)
            except ValueError as error:
                if not is_refusal(error):
                    raise
                return convert(as_array(values), *args, **kwargs)

        return call

    # TensorFlow converts feeds with one or the other, according to its version.
    has_helper = hasattr(session, "numpy_compat")
    module, name = ("numpy_compat", "np_asarray") if has_helper else ("np", "asarray")
    members = vars(getattr(session, module))
    setattr(session, module, SimpleNamespace(**{**members, name: as_feed(members[name])}))


class RaggedFunction:
    """A function or ufunc that retries a refused call with its ragged lists converted.

    It compares equal to the real one, by which libraries such as pandas look it up.
    """

    def __init__(self, function: Callable[..., Any], view: ModuleType, name: str) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function, self._view, self._name = function, view, name

    def __call__(*args: Any, **kwargs: Any) -> Any:
        """Calls the function. `self` is unnamed, as `np.savez` takes any keyword."""
        self, args = args[0], args[1:]
        try:
            return self._function(*args, **kwargs)
        except ValueError as error:
            if not is_refusal(error):
                raise
            new_args = self._convert(args)
            new_kwargs = {name: as_array(value) for name, value in kwargs.items()}
            pairs = zip([*args, *kwargs.values()], [*new_args, *new_kwargs.values()])
            if all(old is new for old, new in pairs):  # The error came from a callback.
                raise
        return self._function(*new_args, **new_kwargs)

    def _convert(self, args: tuple[Any, ...]) -> list[Any]:
        if self._name in _JOINING and args:
            return [[as_array(item) for item in args[0]], *args[1:]]
        return [as_array(value) for value in args]

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Lets `isinstance(np.add, np.ufunc)` hold."""
        return np.ufunc if isinstance(self._function, np.ufunc) else type(self)

    @property
    def _numba_type_(self) -> Any:
        """Lets Numba compile a call as one of the real function."""
        from numba.core.registry import cpu_target

        return cpu_target.typing_context.resolve_value_type(self._function)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self._function

    def __hash__(self) -> int:
        return hash(self._function)

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._view, self._name)

    def __repr__(self) -> str:
        return repr(self._function)
