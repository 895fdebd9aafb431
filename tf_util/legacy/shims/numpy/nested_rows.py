"""NumPy 1.18 took `a[:] = [b]` for a `b` of `a`'s shape, and later versions refuse the extra axis.

Assignment cannot be patched, but an array still may have that axis. So the list that Baselines'
`DummyVecEnv` hands to such a line is made to pass for an array.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from tf_util.legacy.imports import pickles


@pickles.stable_name("Rows")
class _Rows(list):
    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.array(list(self), dtype)


def patch(dummy_vec_env: Any) -> None:
    """Patches `baselines.common.vec_env.dummy_vec_env`."""
    construct = dummy_vec_env.DummyVecEnv.__init__

    @functools.wraps(construct)
    def construct_with_rows(self: Any, *args: Any, **kwargs: Any) -> None:
        construct(self, *args, **kwargs)
        if type(getattr(self, "buf_obs", None)) is list:
            self.buf_obs = _Rows(self.buf_obs)

    dummy_vec_env.DummyVecEnv.__init__ = construct_with_rows
