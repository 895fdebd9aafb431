"""`import keras`: real Keras 2.2.4 once that is installed, and otherwise tf-keras in graph mode."""

from __future__ import annotations

import functools
import importlib
from types import ModuleType
from typing import Any, Mapping, Sequence

from tf_util.legacy import settings
from tf_util.legacy.errors import announce
from tf_util.legacy.imports import callers, own_module, patching
from tf_util.legacy.imports.library import Library, View, deferred
from tf_util.legacy.imports.parts import RELEASES, Part, Release
from tf_util.legacy.shims import tensorflow

RELEASE = Release("keras", "2.2.4", "keras")
_COMPANIONS = (
    Release("keras-applications", "1.0.8", "keras_applications"),
    Release("keras-preprocessing", "1.1.2", "keras_preprocessing"),
)
KERAS = Part(
    "keras",
    "Keras 2.2.4",
    requirements={"h5py": "h5py", "scipy": "scipy", "six": "six", "yaml": "pyyaml"},
    releases=(RELEASE, *_COMPANIONS),
)

_TF_VIEW = tensorflow.LIBRARY.views["tensorflow"]


@functools.lru_cache(maxsize=None)
def _is_real() -> bool:
    return settings.current().keras != "tf" and KERAS.is_installed()


def _is_shown_to(name: str, module_globals: Mapping[str, Any]) -> bool:
    return _TF_VIEW.shown_to(name, module_globals) and not own_module.find_file("keras")


def _import_keras(name: str, fromlist: Sequence[str]) -> ModuleType:
    if _is_real():
        return deferred(f"{__name__}.release:import_module")(name, fromlist)
    _serve_tf_keras()
    return _TF_VIEW.load(name, fromlist)


@functools.lru_cache(maxsize=None)
def _serve_tf_keras() -> None:
    if settings.current().keras != "tf":
        announce(
            "`keras` is served by tf-keras, whose defaults differ from those of Keras 2.2.4 "
            f"(Adadelta's learning rate, for one). For the real one, run `{KERAS.command}`."
        )
    importlib.import_module(f"{__name__}.tf_keras_patches").share_session()


def _sees_companion(name: str, module_globals: Mapping[str, Any]) -> bool:
    return callers.is_program(name, module_globals) and _is_real()


def _patch_tf_keras(tf: Any) -> None:
    """TensorFlow may import tf-keras while it is itself half loaded, so this waits for it."""
    if not tf.__version__.startswith("1."):
        patching.after_import("tf_keras", deferred(f"{__name__}.tf_keras_patches:patch"))


LIBRARY = Library(
    "keras",
    patches={
        "tensorflow": _patch_tf_keras,
        f"{RELEASES}.keras": deferred(f"{__name__}.release:patch"),
    },
    views={
        "keras": View(_import_keras, _is_shown_to),
        **{each.package: View(each.import_module, _sees_companion) for each in _COMPANIONS},
    },
    parts=[KERAS],
    needs={"keras": tensorflow.LAYERS, **{each.package: KERAS for each in _COMPANIONS}},
    prefers={"keras": KERAS},
    supplies=tensorflow.LIBRARY.supplies,
)
