"""Seeding as it was up to gym 0.21, so that a seed gives the episodes that it gave then."""

from __future__ import annotations

import numbers
from typing import Any

import gym
import numpy as np
from gym.utils import seeding

from tf_util.legacy.imports import pickles


@pickles.stable_name("RandomState")
class RandomState(np.random.RandomState):
    """The old generator, with the spellings that gym 0.22's own environments use."""

    @property
    def bit_generator(self) -> Any:
        """The source of random bits."""
        return self._bit_generator

    def integers(self, *args: Any, **kwargs: Any) -> Any:
        """The same as `randint`."""
        return self.randint(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (), self.get_state()


def np_random(seed: Any = None) -> tuple[RandomState, int]:
    """Returns a generator made from the hash of `seed`, and the seed."""
    if seed is not None and not (isinstance(seed, numbers.Integral) and int(seed) >= 0):
        raise gym.error.Error(f"Seed must be a non-negative integer or omitted, not {seed}")
    seed = seeding.create_seed(seed if seed is None else int(seed))
    return RandomState(seeding._int_list_from_bigint(seeding.hash_seed(seed))), seed


def patch() -> None:
    """Patches `gym.utils.seeding`."""
    seeding.np_random = np_random
    pickles.rename(np_random, seeding.__name__, "np_random")
    seeding._seed = seeding.create_seed
