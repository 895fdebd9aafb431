"""Loads TensorFlow at its first use, so that `--help` and a mistyped flag answer at once."""

from __future__ import annotations

import contextlib
import functools
import importlib
import logging
import os
import sys
import warnings
from typing import Any, Iterator

Tensor = Any


@contextlib.contextmanager
def silence() -> Iterator[None]:
    """Drops warnings and all that goes to standard error, from native code too."""
    sys.stderr.flush()
    with open(os.dup(2), "w") as original, open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                yield
        finally:
            sys.stderr.flush()
            os.dup2(original.fileno(), 2)


@functools.lru_cache(maxsize=None)
def load_tensorflow() -> Any:
    """Imports and returns `tf.compat.v1`, without its start-up messages."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # On networks this small, oneDNN takes longer to set an op up than to run it.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    with silence():
        module = importlib.import_module("tensorflow.compat.v1")
    module.get_logger().setLevel(logging.ERROR)
    return module


class _TensorFlow:
    def __getattr__(self, name: str) -> Any:
        return getattr(load_tensorflow(), name)


tf: Any = _TensorFlow()
