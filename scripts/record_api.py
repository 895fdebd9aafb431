"""Prints the public names and signatures of the installed tf_util, as JSON.

At a release, save the output under `tests/fixtures/api/`. The tests hold every later commit to it.
"""

from __future__ import annotations

import importlib.util
import inspect
import json
from typing import Any, Iterator

PACKAGES = ["tf_util", "tf_util.baselines", "tf_util.legacy", "tf_util.experiments"]


def parameters(item: Any) -> list[str] | None:
    """Returns each parameter as `kind name` or `kind name=default`."""
    try:
        found = inspect.signature(item).parameters.values()
    except (TypeError, ValueError):
        return None
    return [
        f"{p.kind.name.lower()} {p.name}"
        + ("" if p.default is p.empty else f"={getattr(p.default, '__name__', p.default)!r}")
        for p in found
    ]


def entries(path: str, item: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields what is promised of one name, and of the public members of a class."""
    if not (inspect.isfunction(item) or inspect.ismethod(item) or inspect.isclass(item)):
        yield path, {}
        return
    entry: dict[str, Any] = {"parameters": parameters(item)}
    if path.count(".") == 1 and item.__module__.startswith("tf_util"):
        entry["pickled_as"] = f"{item.__module__}:{item.__qualname__}"
    if inspect.isclass(item):
        entry["bases"] = [base.__name__ for base in item.__mro__ if base.__module__ == "builtins"]
        ours = [base for base in item.__mro__ if base.__module__.startswith("tf_util")]
        for name in sorted({name for base in ours for name in vars(base)}):
            if not name.startswith("_") or name == "__call__":
                yield from entries(f"{path}.{name}", getattr(item, name))
    yield path, entry


def public_api() -> dict[str, dict[str, Any]]:
    """Returns an entry for each dotted name."""
    api: dict[str, dict[str, Any]] = {}
    for name in filter(importlib.util.find_spec, PACKAGES):
        package = importlib.import_module(name)
        is_flat = name in ("tf_util", "tf_util.baselines")
        for attribute in dir(package) if is_flat else package.__all__:
            api.update(entries(f"{name}.{attribute}", getattr(package, attribute)))
        api[f"{name}.__all__"] = {"names": sorted(package.__all__)}
    return api


if __name__ == "__main__":
    lines = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in public_api().items()]
    print("{\n" + ",\n".join(lines) + "\n}")
