"""Sets TensorFlow up to start and run quickly.

It defers the imports that TensorFlow makes at start-up and that few programs need. Together they
take longer than all of TensorFlow 1.15 did.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
import os
import sys
from types import ModuleType
from typing import Any, Mapping, Sequence

from tf_util.legacy.imports import patching
from tf_util.legacy.imports.library import Library, View
from tf_util.legacy.shims.tensorflow import generators

# These packages use the optional libraries only inside functions.
_IMPORTERS = ("tensorflow.python.distribute.", "tensorflow.python.keras.", "tf_keras.src.")
_OPTIONAL = ("h5py", "pandas", "requests", "scipy")


class _LazyModule(ModuleType):
    """Imports the module when one of its members is first used."""

    def __getattr__(self, name: str) -> Any:
        return getattr(_imported(self.__name__), name)


def _imported(name: str) -> ModuleType:
    """Imports a module, which must not move the random streams that the program has seeded."""
    with contextlib.nullcontext() if name in sys.modules else generators.preserved():
        return importlib.import_module(name)


def _is_deferred(name: str, module_globals: Mapping[str, Any]) -> bool:
    root = name.partition(".")[0]
    can_wait = str(module_globals.get("__name__")).startswith(_IMPORTERS)
    return can_wait and name not in sys.modules and importlib.util.find_spec(root) is not None


def _lazy_module(name: str, fromlist: Sequence[str]) -> ModuleType:
    module = _LazyModule(name)
    if name == "scipy":
        vars(module).update({each: _LazyModule(f"scipy.{each}") for each in ("linalg", "ndimage")})
    elif name == "scipy.sparse":  # Until that is imported, there is no sparse matrix.
        vars(module)["issparse"] = lambda x: name in sys.modules and sys.modules[name].issparse(x)
    return module


def _is_tensorflow_loading_keras(name: str, module_globals: Mapping[str, Any]) -> bool:
    return name == "tf_keras.src.optimizers" and module_globals.get("__name__") == "tensorflow"


def _load_keras_with_saved_models(tensorflow: Any) -> None:
    """TensorFlow imported Keras so that a SavedModel's optimizer finds its class."""
    if tensorflow.__version__.startswith("1."):
        return

    def patch(revived_types: Any) -> None:
        plain = revived_types.deserialize

        @functools.wraps(plain)
        def deserialize(proto: Any) -> Any:
            _imported("tf_keras.src.optimizers")
            return plain(proto)

        revived_types.deserialize = deserialize

    patching.after_import("tensorflow.python.saved_model.revived_types", patch)


def _set_defaults() -> None:
    """Sets what TensorFlow reads as it starts, here and in the processes that this one starts."""
    if "TF_ENABLE_ONEDNN_OPTS" not in os.environ:
        # `_internal/calls/onednn.py` turns it on for the calls that gain by it.
        os.environ.update(TF_ENABLE_ONEDNN_OPTS="0", TF_UTIL_CHOOSES_ONEDNN="1")
    if sys.platform == "linux":
        # glibc often cannot reuse a freed aligned block (its bug 14581), so training on images
        # grew by megabytes with each update. TensorFlow's own pool reuses them.
        os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "1")
        # The pool would stop at 64 GB, and it reserves more addresses than it fills.
        megabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20
        os.environ.setdefault("TF_CPU_BFC_MEM_LIMIT_IN_MB", str(4 * megabytes))


LIBRARY = Library(
    "tensorflow",
    on_start=_set_defaults,
    patches={"tensorflow": _load_keras_with_saved_models},
    views={
        **{name: View(_lazy_module, _is_deferred) for name in _OPTIONAL},
        "tf_keras": View(_lazy_module, _is_tensorflow_loading_keras),
    },
)
