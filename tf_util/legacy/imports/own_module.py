"""Lets a program import its own `tf_util.py`, although that name is taken by this package."""

from __future__ import annotations

import importlib.util
import os
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

MODULE_NAME = "_program_tf_util"


def find_file(name: str) -> str | None:
    """Returns the top-level file of this name that would hide the installed package, if any."""
    spec = PathFinder.find_spec(name)
    is_file = spec and spec.origin and os.path.basename(spec.origin) == f"{name}.py"
    return spec.origin if spec and is_file else None


class Finder:
    """Finds the program's file under `MODULE_NAME`, also when a pickle asks for it."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """Returns the spec of the program's `tf_util.py`, for that one name."""
        file = find_file("tf_util") if name == MODULE_NAME else None
        return importlib.util.spec_from_file_location(name, file) if file else None
