"""The old forms of gym's spaces."""

from __future__ import annotations

from typing import Any

import numpy as np
from gym import spaces

from tf_util.legacy.imports import patching
from tf_util.legacy.shims.gym.seeding import RandomState

_plain_box_init = spaces.Box.__init__
_plain_multi_discrete_init = spaces.MultiDiscrete.__init__
_own_generator = spaces.Space.np_random.fget
_shared_generator = RandomState(0)


def patch() -> None:
    """Patches `gym.spaces`."""
    # Old subclasses did not call the base constructor.
    patching.supply(spaces.Space, _shape=None, _np_random=None, dtype=None)
    for kind in (spaces.Space, spaces.Box, spaces.MultiBinary, spaces.MultiDiscrete):
        kind.shape = kind.shape.setter(_set_shape)
    spaces.Space.np_random = property(_own_generator, _set_generator)
    spaces.Box.__init__ = _box_init
    spaces.Box.contains = _box_contains
    spaces.MultiDiscrete.__init__ = _multi_discrete_init
    patching.supply_module("gym.spaces.tuple_space", Tuple=spaces.Tuple)
    patching.supply_module("gym.spaces.dict_space", Dict=spaces.Dict)
    patching.supply_module("gym.spaces.prng", seed=seed_spaces, np_random=_shared_generator)
    patching.supply(spaces, seed=seed_spaces, np_random=_shared_generator)


def seed_spaces(seed: int | None = None) -> None:
    """Seeds the one generator that all spaces shared; those without a seed use it from now on."""
    _shared_generator.seed(seed)
    spaces.Space.np_random = property(
        lambda space: space._np_random or _shared_generator, _set_generator
    )


def _set_generator(space: Any, generator: Any) -> None:
    space._np_random = generator


def _set_shape(space: Any, shape: Any) -> None:
    space._shape = shape


def _box_init(
    self: Any, low: Any, high: Any, shape: Any = None, dtype: Any = None, seed: Any = None
) -> None:
    dtype = np.dtype(np.float32 if dtype is None else dtype)
    if shape is None:
        shape = np.broadcast(low, high).shape if np.ndim(low) or np.ndim(high) else (1,)
    shape = tuple(int(size) for size in np.atleast_1d(shape))
    low, high = (np.broadcast_to(bound, shape) for bound in (low, high))
    if dtype.kind == "f":  # gym would warn of the cast, which old programs could not avoid.
        low, high = low.astype(dtype), high.astype(dtype)
    _plain_box_init(self, low, high, shape, dtype, seed)


def _box_contains(self: Any, x: Any) -> bool:
    """The dtype did not count, and most old programs act in float64."""
    x = np.asarray(x)
    return bool(x.shape == self.shape and np.all(x >= self.low) and np.all(x <= self.high))


def _multi_discrete_init(self: Any, nvec: Any, *args: Any, **kwargs: Any) -> None:
    ranges = np.asarray(nvec)
    # Up to 0.9.5 it took `[[min, max], ...]`. A count is never 0, so the forms cannot be confused.
    if ranges.shape[1:] == (2,) and not ranges[:, 0].any():
        self.low, self.high = ranges.T
        self.num_discrete_space, nvec = len(ranges), self.high + 1
    _plain_multi_discrete_init(self, nvec, *args, **kwargs)
