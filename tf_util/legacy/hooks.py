"""Patches a module when the program imports it, and no sooner."""

from __future__ import annotations

import contextlib
import functools
import operator
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable, Mapping, Sequence

from tf_util.legacy import advice

Patch = Callable[[Any], None]

# The dotted names that patches have added or changed; `tf-util check` reports their uses.
SUPPLIED: set[str] = set()

_pending: dict[str, list[Patch]] = {}


def after_import(name: str, patch: Patch) -> None:
    """Calls `patch(module)` as soon as the module is loaded, which may be now."""
    if name in sys.modules:
        patch(sys.modules[name])
        return
    _pending.setdefault(name, []).append(patch)
    if _PatchFinder not in sys.meta_path:
        sys.meta_path.insert(0, _PatchFinder)


def supply(owner: Any, **members: Any) -> None:
    """Gives a module or a class those of `members` that it lacks."""
    for name, value in members.items():
        if name not in vars(owner):
            setattr(owner, name, value)
            SUPPLIED.add(f"{owner.__name__}.{name}")


def supply_renamed(module: ModuleType, renamed: Mapping[str, str]) -> None:
    """Supplies old dotted names inside a module, each as the new one if that exists."""
    for old, new in renamed.items():
        *owners, name = old.split(".")
        owner = functools.reduce(getattr, owners, module)
        if name not in vars(owner):
            with contextlib.suppress(AttributeError):
                supply(owner, **{name: operator.attrgetter(new)(module)})


def explain_missing(module: ModuleType) -> None:
    """Makes a module name the alternative when asked for something that is known to be gone."""
    plain = vars(module).get("__getattr__")

    def __getattr__(name: str) -> Any:
        path = f"{module.__name__}.{name}"
        if advice.knows(path):
            raise AttributeError(advice.explain(path))
        if plain is None:
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        return plain(name)

    vars(module)["__getattr__"] = __getattr__


def supply_module(path: str, **members: Any) -> ModuleType:
    """Makes a module importable under a name that no longer exists."""
    module = sys.modules[path] = ModuleType(path)
    vars(module).update(members, __name__=path, __spec__=ModuleSpec(path, None))
    parent, _, child = path.rpartition(".")
    setattr(sys.modules[parent], child, module)
    SUPPLIED.add(path)
    return module


def find_with_others(asker: Any, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    """Returns the spec that the finders behind `asker` give for a module."""
    for finder in sys.meta_path[sys.meta_path.index(asker) + 1 :]:
        spec = finder.find_spec(name, path) if hasattr(finder, "find_spec") else None
        if spec is not None:
            return spec
    return None


class _PatchFinder:
    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = find_with_others(cls, name, path) if name in _pending else None
        if spec is not None and spec.loader is not None:
            spec.loader = _PatchingLoader(spec.loader)  # type: ignore[assignment]
        return spec


class _PatchingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        name = module.__spec__.name
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        for patch in _pending.pop(name, []):
            # Some modules put another object in their place.
            patch(sys.modules[name])
