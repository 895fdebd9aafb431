"""Wrappers that gym has dropped or moved."""

from __future__ import annotations

import functools
from typing import Any, Callable, Sequence

import gym
import numpy as np
from gym.wrappers import monitor, monitoring
from gym.wrappers.monitoring import stats_recorder, video_recorder

from tf_util.legacy.imports import patching, pickles

_plain_time_limit_init = gym.wrappers.TimeLimit.__init__


class FlattenDictWrapper(gym.ObservationWrapper):
    """Joins some entries of a `Dict` observation into one vector, in the order of `dict_keys`."""

    def __init__(self, env: Any, dict_keys: Sequence[str]) -> None:
        super().__init__(env)
        self.dict_keys = dict_keys
        size = sum(int(np.prod(env.observation_space.spaces[key].shape)) for key in dict_keys)
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (size,), np.float32)

    def observation(self, observation: Any) -> np.ndarray:
        """Returns the vector."""
        return np.concatenate([np.ravel(observation[key]) for key in self.dict_keys])


@pickles.stable_name("Skip")
class _Skip(gym.Wrapper):
    def __init__(self, env: Any, repeat_count: int) -> None:
        super().__init__(env)
        self.repeat_count, self.stepcount = repeat_count, 0

    def step(self, action: Any) -> tuple[Any, float, bool, dict[str, Any]]:
        total = 0.0
        for _ in range(self.repeat_count + 1):
            self.stepcount += 1
            observation, reward, done, info = self.env.step(action)
            total += reward
            if done:
                break
        return observation, total, done, {**info, "skip.stepcount": self.stepcount}

    def reset(self, **kwargs: Any) -> Any:
        self.stepcount = 0
        return self.env.reset(**kwargs)


def SkipWrapper(repeat_count: int) -> Callable[[Any], Any]:
    """Returns a wrapper that takes each action `repeat_count` more times and adds the rewards."""
    return functools.partial(_Skip, repeat_count=repeat_count)


def patch() -> None:
    """Patches `gym.wrappers`."""
    gym.wrappers.TimeLimit.__init__ = _time_limit_init
    patching.supply(gym.wrappers, FlattenDictWrapper=FlattenDictWrapper, SkipWrapper=SkipWrapper)
    patching.supply_module("gym.wrappers.dict", FlattenDictWrapper=FlattenDictWrapper)
    patching.supply_module("gym.wrappers.frame_skipping", SkipWrapper=SkipWrapper)
    moved = {name: value for name, value in vars(monitor).items() if not name.startswith("__")}
    moved.update(
        _Monitor=monitor.Monitor,
        StatsRecorder=stats_recorder.StatsRecorder,
        VideoRecorder=video_recorder.VideoRecorder,
    )
    patching.supply(monitoring, **moved)
    patching.supply_module("gym.monitoring", __path__=[], **moved)
    for module in (stats_recorder, video_recorder):
        patching.supply_module(module.__name__.replace(".wrappers", ""), **vars(module))


def _time_limit_init(
    self: Any, env: Any, max_episode_steps: Any = None, max_episode_seconds: Any = None
) -> None:
    if max_episode_seconds is not None:
        raise ValueError("tf-util cannot supply max_episode_seconds. Use max_episode_steps.")
    _plain_time_limit_init(self, env, max_episode_steps)
