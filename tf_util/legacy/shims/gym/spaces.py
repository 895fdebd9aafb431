"""The old forms of gym's spaces."""

from __future__ import annotations

import numbers
from typing import Any, Callable

import numpy as np
from gym import spaces

from tf_util.legacy.errors import announce
from tf_util.legacy.imports import patching
from tf_util.legacy.shims.gym.seeding import RandomState

_plain_box_init = spaces.Box.__init__
_plain_multi_discrete_init = spaces.MultiDiscrete.__init__
_plain_multi_discrete_sample = spaces.MultiDiscrete.sample
_plain_multi_discrete_contains = spaces.MultiDiscrete.contains
_plain_multi_discrete_equals = spaces.MultiDiscrete.__eq__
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
    for kind in (spaces.Dict, spaces.Tuple):
        kind.seed = _seed_each_alike(kind.seed)
    spaces.Box.contains = _box_contains
    spaces.MultiDiscrete.__init__ = _multi_discrete_init
    spaces.MultiDiscrete.sample = _multi_discrete_sample
    spaces.MultiDiscrete.contains = _multi_discrete_contains
    spaces.MultiDiscrete.__eq__ = _multi_discrete_equals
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


def _seed_each_alike(plain: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """One number was the seed of every subspace; gym 0.22 draws a new one for each."""

    def seed(self: Any, seed: Any = None) -> Any:
        if not isinstance(seed, numbers.Integral):
            return plain(self, seed)
        subspaces = self.spaces.values() if isinstance(self, spaces.Dict) else self.spaces
        for subspace in subspaces:
            subspace.seed(seed)
        return [seed]

    return seed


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
    """Takes counts or, as up to gym 0.9.5, a `[min, max]` for each entry."""
    if not args and "dtype" not in kwargs and _holds_ranges(nvec):
        self.low, self.high = np.array(nvec).T
        self.num_discrete_space, nvec = len(nvec), self.high - self.low + 1
    _plain_multi_discrete_init(self, nvec, *args, **kwargs)


def _holds_ranges(nvec: Any) -> bool:
    pairs = np.asarray(nvec)
    if pairs.shape[1:] != (2,) or (pairs[:, 0] > pairs[:, 1]).any():
        return False
    # A count is never below 1, and nobody counts a whole column of single choices.
    if pairs.min() < 1 or (pairs[:, 0] == 1).all():
        return True
    ambiguity = (
        f"MultiDiscrete({pairs.tolist()}) could hold a [min, max] for each entry, as up to gym "
        "0.9.5, or a matrix of counts, as in later releases."
    )
    if isinstance(nvec, np.ndarray):  # That is how gym's manual writes a matrix of counts.
        announce(f"{ambiguity} As it is an array, it is read as counts.")
        return False
    raise ValueError(
        f"{ambiguity} For counts, add dtype=np.int64. For ranges, start each at 0 and add the "
        "minimum to the action."
    )


def _multi_discrete_sample(self: Any) -> np.ndarray:
    return _plain_multi_discrete_sample(self) + _lowest(self)


def _multi_discrete_contains(self: Any, x: Any) -> bool:
    x = np.asarray(x)
    return x.shape == self.shape and _plain_multi_discrete_contains(self, x - _lowest(self))


def _multi_discrete_equals(self: Any, other: Any) -> bool:
    return _plain_multi_discrete_equals(self, other) and not np.any(_lowest(self) - _lowest(other))


def _lowest(space: Any) -> Any:
    return space.low if hasattr(space, "num_discrete_space") and hasattr(space, "low") else 0
