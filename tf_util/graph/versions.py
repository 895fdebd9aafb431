"""Refuses combinations of TensorFlow and NumPy that are known to crash."""

from __future__ import annotations

import re


def refuse_broken_stack(tensorflow_version: str, numpy_version: str) -> None:
    """Raises `ImportError`, with the fix, for a pair of versions that cannot work together."""
    tensorflow, numpy = _release(tensorflow_version), _release(numpy_version)
    if tensorflow < (1, 15):
        problem, fix = "is too old for tf_util", 'pip install "tensorflow>=1.15"'
    elif tensorflow >= (2, 22) and numpy < (2, 0):
        problem = f"crashes in its first Session.run with NumPy {numpy_version}"
        fix = 'pip install "numpy>=2"` or `pip install "tensorflow<2.22"'
    else:
        return
    raise ImportError(f"TensorFlow {tensorflow_version} {problem}. Run `{fix}`.")


def _release(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version)[:2])
