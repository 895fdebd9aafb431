"""Checks that tf-keras and TensorFlow Probability are the releases made for this TensorFlow."""

from __future__ import annotations

import functools
import importlib
import sys

from tf_util.legacy.errors import LegacyError
from tf_util.legacy.imports import parts

# The release of TensorFlow Probability for each TensorFlow 2.x. Later ones take the last.
_PROBABILITY = {13: 21, 14: 22, 15: 23, 16: 24, 17: 24, 18: 25}
_FIRST_WITH_TF_KERAS = 15


def require_supported(version: str) -> None:
    """Raises `LegacyError` for a TensorFlow 2 for which there is no tf-keras."""
    if sys.version_info < (3, 9):
        raise LegacyError(
            "The runner needs tf-keras, which does not exist for Python 3.8. Use Python 3.9 or "
            "later, or Python 3.7 with TensorFlow 1.15."
        )
    if _minor(version) < _FIRST_WITH_TF_KERAS:
        raise LegacyError(
            f"The runner needs TensorFlow 2.15 or later, not {version}. Run "
            "`pip install --upgrade tensorflow tf-keras`."
        )


@functools.lru_cache(maxsize=None)
def mismatch(package: str) -> str | None:
    """Returns the error message if this package is installed, but for another TensorFlow."""
    version = importlib.import_module("tensorflow").__version__
    if package not in ("tf_keras", "tensorflow_probability") or version.startswith("1."):
        return None
    name = package.replace("_", "-")
    try:
        installed = parts.metadata().version(name)
    except parts.metadata().PackageNotFoundError:
        return None
    minor, newest = _minor(version), max(_PROBABILITY)
    wanted = minor if package == "tf_keras" else _PROBABILITY[min(minor, newest)]
    may_be_later = package != "tf_keras" and minor >= newest
    if _minor(installed) == wanted or (may_be_later and _minor(installed) > wanted):
        return None
    release = f"{installed.partition('.')[0]}.{wanted}.*"
    return (
        f"{name} {installed} is not made for TensorFlow {version}. Run "
        f'`pip install --no-deps "{name}=={release}"`.'
    )


def bounds(version: str) -> list[str]:
    """Returns the releases of TensorFlow Probability that `install` may take for a TensorFlow."""
    minor, newest = _minor(version), max(_PROBABILITY)
    if minor >= newest:
        return [f"tensorflow-probability>=0.{_PROBABILITY[newest]}"]
    return [f"tensorflow-probability==0.{_PROBABILITY[minor]}.*"] if minor in _PROBABILITY else []


def require_match(package: str) -> None:
    """Raises `LegacyError` with the message of `mismatch`, if there is one."""
    message = mismatch(package)
    if message:
        raise LegacyError(message)


def _minor(version: str) -> int:
    return int(version.split(".")[1])
