"""Decides what the runner will do for one dotted name, by asking the runner itself.

Only the libraries that it patches are ever imported, and nothing of the program's.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
import os
import sys
import warnings
from types import ModuleType
from typing import Any, Iterator, NamedTuple

from tf_util.legacy import activation, settings, table
from tf_util.legacy.errors import MissingPartError
from tf_util.legacy.imports import patching
from tf_util.legacy.imports.library import look_up, merged, refusal

SUPPLIED = "supplied"
UNSUPPORTED = "unsupported"
MISSING_PACKAGE = "missing-package"

_LIBRARIES = table.libraries()
_VIEWS = merged(library.views for library in _LIBRARIES)
_NEEDS = merged(library.needs for library in _LIBRARIES)
_REFUSED = merged(library.refused for library in _LIBRARIES)
_MODULES = {name for each in _LIBRARIES for name in (*each.patches, *each.modules, *each.overrides)}
# Not every package that is patched is safe to import: Baselines starts MPI.
_PATCHED = {name.partition(".")[0] for name in (*_VIEWS, *_MODULES, *_REFUSED)} - {"baselines"}
_PIP_NAMES = {
    "Box2D": "box2d-py",
    "PIL": "pillow",
    "cv2": "opencv-python-headless",
    "gin": "gin-config",
    "ruamel": "ruamel.yaml",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "sonnet": "dm-sonnet",
    "tree": "dm-tree",
    "yaml": "pyyaml",
    "zmq": "pyzmq",
}


class Resolution(NamedTuple):
    """What becomes of a name."""

    kind: str
    name: str
    message: str


@functools.lru_cache(maxsize=None)
def resolve(name: str, is_import: bool, is_own: bool) -> Resolution | None:
    """Returns None for a name that needs nothing from the runner.

    Args:
        name: A dotted name, such as `tensorflow.contrib.layers.flatten`.
        is_import: Whether it is being imported rather than used.
        is_own: Whether the program has a module that is called as its first part.
    """
    root = name.partition(".")[0]
    if is_own and root not in ("tensorflow", "gym", "numpy"):
        return None
    with _libraries_only():
        part = look_up(name, _NEEDS)
        if part and not part.is_installed():
            return Resolution(MISSING_PACKAGE, root, str(part.error(root))) if is_import else None
        if root not in _VIEWS and not _is_installed(root):
            return _missing(root) if is_import else None
        return _resolve(name) if root in _PATCHED else None


@contextlib.contextmanager
def _libraries_only() -> Iterator[None]:
    """`python -m` puts the working folder on the path, and it may be the program's."""
    path = sys.path[:]
    sys.path[:] = [folder for folder in path if os.path.abspath(folder) != os.getcwd()]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            _start_runner()
            yield
    finally:
        sys.path[:] = path


@functools.lru_cache(maxsize=None)
def _start_runner() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    settings.export(settings.Settings(run_cache=False))
    activation.activate()


def _is_installed(root: str) -> bool:
    return root in sys.modules or importlib.util.find_spec(root) is not None


def _missing(root: str) -> Resolution:
    if root in _REFUSED:
        return Resolution(UNSUPPORTED, root, refusal(root, _REFUSED))
    fix = f"Install the package that holds it, probably {_PIP_NAMES.get(root, root)}."
    return Resolution(MISSING_PACKAGE, root, fix)


def _resolve(name: str) -> Resolution | None:
    path, *parts = name.split(".")
    in_view = path in _VIEWS and _VIEWS[path].shown_to(path, {"__name__": "__main__"})
    try:
        value = _VIEWS[path].load(path, ()) if in_view else importlib.import_module(path)
        for part in parts:
            # What a class or an object holds is its own affair, and `__main__` would run.
            if not isinstance(value, ModuleType) or part.startswith("__"):
                break
            path = f"{path}.{part}"
            value = _member(value, part, may_import=in_view or path.startswith("gym."))
    except MissingPartError as error:
        return Resolution(MISSING_PACKAGE, path, str(error))
    except (AttributeError, ImportError):
        return Resolution(UNSUPPORTED, name if in_view else path, refusal(name, _REFUSED))
    except Exception as error:  # A library's own fault must not end the report.
        return Resolution(UNSUPPORTED, path, f"Loading it fails: {error}")
    if in_view and any(each.supplies and each.supplies(path) for each in _LIBRARIES):
        return Resolution(SUPPLIED, path, "It is as in TensorFlow 1.x.")
    if any(path == each or path.startswith(f"{each}.") for each in patching.SUPPLIED):
        return Resolution(SUPPLIED, path, "The runner restores it.")
    return None


def _member(module: Any, name: str, may_import: bool) -> Any:
    """Returns an attribute or a submodule; None for one that exists but need not be loaded."""
    path = f"{module.__name__}.{name}"
    try:
        return getattr(module, name)
    except AttributeError:
        is_package = hasattr(module, "__path__")
        if look_up(path, _REFUSED) or not is_package or not importlib.util.find_spec(path):
            raise
    try:
        return importlib.import_module(path) if may_import or path in _MODULES else None
    except _optional_dependency_errors():
        return None


def _optional_dependency_errors() -> tuple[type[Exception], ...]:
    """gym's simulators need packages of their own, which it names when the task is made."""
    gym_error = getattr(sys.modules.get("gym.error"), "DependencyNotInstalled", ImportError)
    return ImportError, gym_error
