"""`import keras`, served by tf-keras in graph mode."""

from __future__ import annotations

from typing import Any, Mapping

from tf_util.legacy.imports import own_module, patching
from tf_util.legacy.imports.library import Library, View, deferred
from tf_util.legacy.shims import tensorflow

_TF_VIEW = tensorflow.LIBRARY.views["tensorflow"]


def _is_shown_to(name: str, module_globals: Mapping[str, Any]) -> bool:
    return _TF_VIEW.shown_to(name, module_globals) and not own_module.find_file("keras")


def _patch_tf_keras(tf: Any) -> None:
    """TensorFlow may import tf-keras while it is itself half loaded, so this waits for it."""
    if not tf.__version__.startswith("1."):
        patching.after_import("tf_keras", deferred(f"{__name__}.tf_keras_patches:patch"))


LIBRARY = Library(
    "keras",
    patches={"tensorflow": _patch_tf_keras},
    views={"keras": View(_TF_VIEW.load, _is_shown_to)},
    needs={"keras": tensorflow.LAYERS},
    supplies=tensorflow.LIBRARY.supplies,
)
