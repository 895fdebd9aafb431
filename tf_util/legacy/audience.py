"""Decides who sees TensorFlow 1.x: the program does, and libraries written for TF 2 do not."""

from __future__ import annotations

import functools
import re
import sys
from pathlib import Path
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
_REQUIRES_TF2 = re.compile(
    r"^Requires-Dist: ((tensorflow([-_][cg]pu)?|tf[-_]nightly)\b(?!-)[^;\n]*(>=?|[~=]=) ?2"
    r"|keras\b(?!-)[^;\n]*(>=?|[~=]=) ?3)",
    re.M,
)


def is_modern_library(module_globals: Mapping[str, Any]) -> bool:
    """Whether a module belongs to a well-known library that is written for today's stack."""
    name = module_globals.get("__name__")
    if not isinstance(name, str):
        return False
    # While it loads, TensorFlow runs generated modules under other names.
    return name.partition(".")[0] in _MODERN or _is_loading("tensorflow")


def wants_tf1(module_globals: Mapping[str, Any]) -> bool:
    """Whether a module is the program's own, or from an installed package that needs 1.x."""
    name = str(module_globals.get("__name__")).partition(".")[0]
    package = sys.modules.get(name)
    file = getattr(package, "__file__", None)
    location = next(iter(getattr(package, "__path__", [])), file)
    return name == "__main__" or not location or _package_wants_tf1(Path(location))


def _is_loading(name: str) -> bool:
    return getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False)


@functools.lru_cache(maxsize=None)
def _package_wants_tf1(package: Path) -> bool:
    for record in package.parent.glob("*.dist-info/RECORD"):
        if re.search(rf"^{re.escape(package.name)}[/,]", _text(record), re.M):
            requires_tf2 = _REQUIRES_TF2.search(_text(record.with_name("METADATA")))
            return not requires_tf2 and _uses_tf1_names(package)
    return True


def _uses_tf1_names(package: Path) -> bool:
    from tf_util.legacy import references, syntax
    from tf_util.legacy.tf1 import public_names

    for file in package.rglob("*.py") if package.is_dir() else [package]:
        if not re.search(r"(import|from) (tensorflow|keras)", _text(file)):
            continue
        try:
            found = references.find(syntax.parse_file(file))
        except syntax.UnreadableError:
            continue
        # The program's models are of the old Keras, and no other could take them.
        if any(
            name.startswith("keras.") or public_names.is_only_in_tf1(name) for name, *_ in found
        ):
            return True
    return False


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
