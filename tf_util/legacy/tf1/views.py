"""Modules that show TensorFlow 1.x, and leave the real ones as they are.

A view looks a name up on first use: in `layout.NAMES`, and then in each of its sources.
"""

from __future__ import annotations

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Iterator, Sequence

from tf_util.legacy import advice, extra
from tf_util.legacy.errors import MissingPartError
from tf_util.legacy.tf1 import layout, public_names

ROOTS = ("tensorflow", "keras")

_ABSENT = object()
_roots: dict[str, View] = {}


class View(ModuleType):
    """A module of TensorFlow 1.x. Each source is a module, or a path in `layout`'s notation."""

    def __init__(self, path: str, sources: Sequence[str | ModuleType]) -> None:
        super().__init__(path)
        self.__spec__ = ModuleSpec(path, None, is_package=True)
        self.__package__ = path
        self.__sources = sources

    def __getattr__(self, name: str) -> Any:
        path = f"{self.__name__}.{name}"
        if name == "__all__":
            return [name for name in dir(self) if name[0] != "_" and hasattr(self, name)]
        # Tools probe every module for special names, which must not load anything.
        if name.startswith("__") and path not in layout.NAMES:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        try:
            value = self.__look_up(name, path)
        except ModuleNotFoundError as error:
            if error.name not in extra.PACKAGES:
                raise
            raise MissingPartError(path, extra.PACKAGES[error.name]) from None
        if value is _ABSENT:
            raise AttributeError(advice.explain(path))
        # Two threads may both get here, and must end up with the same view.
        return vars(self).setdefault(name, value)

    def __dir__(self) -> list[str]:
        names = {name for source in self.__modules() for name in dir(source)}
        return sorted({*names, *vars(self), *layout.members(self.__name__)})

    def __reduce__(self) -> tuple[Any, ...]:
        return import_view, (self.__name__,)

    def __repr__(self) -> str:
        return f"<module {self.__name__!r} as in TensorFlow 1.x, from tf-util>"

    def __look_up(self, name: str, path: str) -> Any:
        if path in layout.NAMES:
            return _locate(layout.NAMES[path])
        if path in layout.MODULES:
            return View(path, layout.MODULES[path])
        modules = []
        for source in self.__modules():
            value = _member(source, name)
            if isinstance(value, ModuleType):
                modules.append(value)
            elif value is not _ABSENT and not modules:
                return value
        if layout.members(path) or (modules and _needs_view(path)):
            return View(path, modules)
        return modules[0] if modules else _ABSENT

    def __modules(self) -> Iterator[ModuleType]:
        for source in self.__sources:
            module = _locate(source) if isinstance(source, str) else source
            if module is not _ABSENT:
                yield module


def are_needed() -> bool:
    """Loads TensorFlow, and says whether it is newer than 1.x."""
    return not importlib.import_module("tensorflow").__version__.startswith("1.")


def import_view(path: str, members: Sequence[str] = ()) -> Any:
    """Returns what the program gets from `from <path> import <members>`."""
    try:
        module = _in_view(path)
    except AttributeError as error:
        raise ModuleNotFoundError(str(error), name=path) from None
    # pickle imports a class's module, then takes it from `sys.modules`.
    if path.startswith(("tensorflow.contrib", "tensorflow.python")):
        _register(path, module)
        dir(module)  # Loads its sources now, as the import did, and not in the midst of training.
    for member in members:
        try:
            if member != "*":
                getattr(module, member)
        except AttributeError as error:
            if isinstance(module, View):
                raise ImportError(str(error), name=path) from None
            if _member(module, member) is _ABSENT:
                raise ImportError(advice.explain(f"{path}.{member}"), name=path) from None
    return module


def _in_view(path: str) -> Any:
    root, *parts = path.split(".")
    value: Any = _roots.setdefault(root, View(root, layout.MODULES[root]))
    for part in parts:
        value = getattr(value, part) if isinstance(value, View) else _member(value, part)
        if value is _ABSENT:
            raise AttributeError(advice.explain(path))
    return value


def _register(path: str, module: ModuleType) -> None:
    if path not in sys.modules and _locate(path) is _ABSENT:
        sys.modules[path] = module


def _needs_view(path: str) -> bool:
    """Public modules get a view for its error messages, and Keras's to merge two sources."""
    return path in public_names.by_module() or "keras" in path.split(".")


def _locate(target: Any) -> Any:
    """Returns what a target in `layout`'s notation stands for."""
    if isinstance(target, layout.Constant):
        return target.value
    if target.startswith("~"):
        return _in_view(target[1:])
    path, *parts = target.split(".")
    value = importlib.import_module(path)
    for part in parts:
        # tf-slim's star imports hide its subpackages behind modules of the same name.
        path = f"{path}.{part}"
        value = (path.startswith("tf_slim.") and sys.modules.get(path)) or _member(value, part)
        if value is _ABSENT:
            break
    return value


def _member(owner: Any, name: str) -> Any:
    """Returns an attribute or a submodule."""
    try:
        return getattr(owner, name)
    except MissingPartError:
        raise
    except AttributeError:
        if isinstance(owner, View) or not hasattr(owner, "__path__"):
            return _ABSENT
    path = f"{owner.__name__}.{name}"
    return importlib.import_module(path) if importlib.util.find_spec(path) else _ABSENT
