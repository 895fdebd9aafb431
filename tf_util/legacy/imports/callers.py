"""Tells the program's imports from those of libraries that are written for today's stack."""

from __future__ import annotations

import sys
from typing import Any, Mapping

# These need no inspection, and some of them import TensorFlow while it is still loading.
_MODERN = frozenset(
    """
    IPython absl cloudpickle dill gymnasium h5py importlib jax joblib keras lazy_loader matplotlib
    numpy pandas scipy sklearn tensorboard tensorflow tensorflow_datasets tensorflow_estimator
    tensorflow_hub tensorflow_io_gcs_filesystem tensorflow_probability tf_agents tf_keras tf_slim
    tf_util torch transformers wandb
    """.split()
)


def is_modern_library(module_globals: Mapping[str, Any]) -> bool:
    """Whether a module belongs to a well-known library that is written for today's stack."""
    name = module_globals.get("__name__")
    if not isinstance(name, str):
        return False
    # While it loads, TensorFlow runs generated modules under other names.
    return name.partition(".")[0] in _MODERN or _is_loading("tensorflow")


def is_program(name: str, module_globals: Mapping[str, Any]) -> bool:
    """The default `View.shown_to`: every module but those of the modern libraries."""
    return not is_modern_library(module_globals)


def _is_loading(name: str) -> bool:
    return getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False)
