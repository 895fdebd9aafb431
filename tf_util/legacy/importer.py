"""Answers the program's imports of TensorFlow with 1.x, and libraries' with the real module.

`sys.modules` holds one module for each name, so the choice is made in `__import__`, which knows
who is asking.
"""

from __future__ import annotations

import builtins
import functools
import importlib
import sys
from types import ModuleType
from typing import Any, Mapping, Sequence

from tf_util.legacy import advice, audience, own_copy
from tf_util.legacy.tf1 import views

_real_import = builtins.__import__
_real_import_module = importlib.import_module
_installed = False


def is_installed() -> bool:
    """Whether the runner is on in this process."""
    return _installed


def install() -> None:
    """Takes over `import` statements and `importlib.import_module`."""
    global _installed, _real_import
    _installed, _real_import = True, builtins.__import__
    builtins.__import__ = _import
    importlib.import_module = _import_module
    sys.meta_path.append(own_copy.Finder)


def _import(
    name: str,
    globals: Mapping[str, Any] | None = None,
    locals: Mapping[str, Any] | None = None,
    fromlist: Sequence[str] | None = (),
    level: int = 0,
) -> ModuleType:
    try:
        root = name.partition(".")[0]
        if level == 0 and (root in views.ROOTS or root == "tf_util"):
            asker = globals or sys._getframe(1).f_globals
            if _sees_view(name, asker):
                module = views.import_view(name, fromlist or ())
                return module if fromlist else views.import_view(root)
            name = _own_name(name, asker)
        module = _real_import(name, globals, locals, fromlist or (), level)
        if level == 0 and root == "numpy" and module is sys.modules[root]:
            return module if audience.is_modern_library(globals or {}) else _numpy_view()
        if fromlist and level == 0 and root in advice.ROOTS:
            _explain_missing_members(module, fromlist)
        return module
    except BaseException as error:
        if isinstance(error, ModuleNotFoundError) and error.name and advice.knows(error.name):
            error.msg = advice.explain(error.name)
        # Keep this frame out of the program's tracebacks.
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        raise


@functools.wraps(_real_import_module)
def _import_module(name: str, package: str | None = None) -> ModuleType:
    asker = sys._getframe(1).f_globals
    if name.startswith(".") and package and package.partition(".")[0] in views.ROOTS:
        name = importlib.util.resolve_name(name, package)
    if _sees_view(name, asker):
        return views.import_view(name)
    return _real_import_module(_own_name(name, asker), package)


def _sees_view(name: str, asker: Mapping[str, Any]) -> bool:
    root = name.partition(".")[0]
    # tf-slim is written for TF 2, but on private paths that have moved since.
    if name.startswith("tensorflow.python.") and str(asker.get("__name__")).startswith("tf_slim."):
        return views.are_needed()
    if root not in views.ROOTS or audience.is_modern_library(asker):
        return False
    if root == "keras" and own_copy.find_file(root):
        return False
    return views.are_needed() and audience.wants_tf1(asker)


def _numpy_view() -> ModuleType:
    return _real_import_module("tf_util.legacy.python.numpy_view").view()


def _own_name(name: str, asker: Mapping[str, Any]) -> str:
    """Leads `import tf_util` to the program's own file of that name, as Python would."""
    if name == "tf_util" and not audience.is_modern_library(asker) and own_copy.find_file(name):
        return own_copy.MODULE_NAME
    return name


def _explain_missing_members(module: ModuleType, fromlist: Sequence[str]) -> None:
    for member in fromlist:
        path = f"{module.__name__}.{member}"
        if advice.knows(path) and not hasattr(module, member):
            raise ImportError(advice.explain(path), name=module.__name__)
