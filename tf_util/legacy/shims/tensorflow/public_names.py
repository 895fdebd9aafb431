"""TensorFlow 1.15's own list of public names."""

from __future__ import annotations

import functools
import importlib
from pathlib import Path
from types import ModuleType


@functools.lru_cache(maxsize=None)
def by_module() -> dict[str, list[str]]:
    """Maps each public module, such as `tensorflow.nn`, to its members that are not modules."""
    lines = Path(__file__).with_name("tf115_names.txt").read_text(encoding="utf-8").splitlines()
    return {"tensorflow" + path[len("tf") :]: names for path, *names in map(str.split, lines)}


def is_only_in_tf1(name: str) -> bool:
    """Whether a dotted name was public in TensorFlow 1.15, and the real module lacks it."""
    path, *parts = name.split(".")
    if path != "tensorflow":
        return False
    if parts[:1] == ["contrib"]:
        return True
    real = importlib.import_module(path)
    for part in parts:
        if f"{path}.{part}" not in by_module() and part not in by_module().get(path, ()):
            return False
        if not isinstance(real, ModuleType):
            return False
        if not hasattr(real, part):
            return True
        path, real = f"{path}.{part}", getattr(real, part)
    return False
