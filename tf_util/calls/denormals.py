"""Makes the calling thread treat denormal floats as zero, as TensorFlow's own threads do.

Without this, a graph run on the calling thread gives other results than `Session.run` near zero,
and slows down badly once an optimizer's moments have decayed that far.
"""

from __future__ import annotations

import ctypes
import platform
import sys
from typing import Any, Callable

_FloatEnvironment = ctypes.c_uint32 * 16  # Larger than C's fenv_t on each platform below.

# Which 32-bit word of fenv_t holds the control register, and its flush-to-zero bits.
_CONTROL_BITS = {
    ("linux", "x86_64"): (7, 0x8040),
    ("linux", "aarch64"): (0, 1 << 24),
    ("darwin", "x86_64"): (1, 0x8040),
    ("darwin", "arm64"): (2, 1 << 24),
}


def flushing_denormals(call: Callable[..., Any]) -> Callable[..., Any]:
    """Returns `call` with denormals flushed while it runs; unchanged on an unknown platform."""
    try:
        word, bits = _CONTROL_BITS[sys.platform, platform.machine()]
        libc = ctypes.PyDLL(None)
        get_environment, set_environment = libc.fegetenv, libc.fesetenv
    except (KeyError, OSError, AttributeError):
        return call
    flushing = _FloatEnvironment()
    get_environment(flushing)
    flushing[word] |= bits

    def flushed(*args: Any) -> Any:
        saved = _FloatEnvironment()
        get_environment(saved)
        try:
            set_environment(flushing)
            return call(*args)
        finally:
            set_environment(saved)

    return flushed
