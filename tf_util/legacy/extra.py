"""The packages that the `legacy` extra brings."""

from __future__ import annotations

import importlib.util
import sys

from tf_util.legacy.errors import INSTALL_EXTRA, LegacyError

# Import names, and the names that pip knows.
PACKAGES = {
    "tf_keras": "tf-keras",
    "tf_slim": "tf-slim",
    "tensorflow_probability": "tensorflow-probability",
}


def missing() -> list[str]:
    """Returns the packages that this TensorFlow needs to pass for 1.x, and does not have."""
    # Only 1.15 has `tensorflow_core`; asking TensorFlow itself would load it.
    if _is_installed("tensorflow_core"):
        return []
    return [package for name, package in PACKAGES.items() if not _is_installed(name)]


def require() -> None:
    """Raises `LegacyError`, with the fix, unless the extra is installed or not needed."""
    if missing():
        raise LegacyError(f"The runner needs {', '.join(missing())}. {INSTALL_EXTRA}")


def _is_installed(name: str) -> bool:
    return name in sys.modules or importlib.util.find_spec(name) is not None
