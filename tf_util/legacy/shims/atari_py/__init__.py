"""`atari_py` and `ale_python_interface`, on their successor ale-py, which also holds the games."""

from __future__ import annotations

from tf_util.legacy.imports.library import Library, deferred
from tf_util.legacy.shims.gym.ids import ATARI

_NAMES = ("atari_py", "atari_py.ale_python_interface", "ale_python_interface")

LIBRARY = Library(
    "atari_py",
    modules=dict.fromkeys(_NAMES, deferred(f"{__name__}.emulator:fill")),
    parts=[ATARI],
    needs=dict.fromkeys(_NAMES, ATARI),
)
