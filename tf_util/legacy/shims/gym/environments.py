"""The old ways to write an environment or a wrapper."""

from __future__ import annotations

import functools
from typing import Any, Callable

import gym

from tf_util.legacy.imports import patching, pickles
from tf_util.legacy.shims.gym import tasks

# Up to 0.9.5, a subclass defined each of these with a leading underscore.
_METHODS = "step reset render close seed observation reward action reverse_action".split()


class GoalEnv(gym.Env):
    """An environment whose observations hold `observation`, `achieved_goal` and `desired_goal`."""

    def reset(self) -> Any:
        """Checks the observation space. A subclass goes on to return the first observation."""
        keys = getattr(self.observation_space, "spaces", ())
        for key in ("observation", "achieved_goal", "desired_goal"):
            if key not in keys:
                raise gym.error.Error(f"A GoalEnv needs a Dict observation space with {key!r}.")

    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
        """Returns the reward for reaching `achieved_goal` when `desired_goal` was asked for."""
        raise NotImplementedError


def patch() -> None:
    """Patches `gym.Env` and `gym.Wrapper`."""
    for module in (gym.core, gym):
        patching.supply(module, GoalEnv=GoalEnv)
    # Old wrappers often set `self.env` and did not call the base constructor.
    patching.supply(
        gym.Wrapper, _action_space=None, _observation_space=None, _reward_range=None, _metadata=None
    )
    patching.supply(gym.Wrapper, compute_reward=_compute_reward)
    patching.supply(gym.core, Space=gym.Space, logger=gym.logger)
    gym.Wrapper.spec = property(
        lambda self: vars(self).get("spec") or self.env.spec,
        lambda self, spec: vars(self).update(spec=spec),
    )
    for kind in (gym.Wrapper, gym.ObservationWrapper, gym.RewardWrapper, gym.ActionWrapper):
        _offer_underscored(kind)
    gym.Env.__init_subclass__ = classmethod(_init_subclass)


def _compute_reward(wrapper: Any, achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
    """HER passes these by name, and the tasks beneath call them otherwise."""
    return wrapper.env.compute_reward(achieved_goal, desired_goal, info)


def _init_subclass(cls: type, **kwargs: Any) -> None:
    super(gym.Env, cls).__init_subclass__(**kwargs)
    if _is_gyms(cls):
        if tasks.is_old(cls):
            tasks.accept_newer_calls(cls)
        _offer_underscored(cls)
        return
    for name in _METHODS:
        # If the program defines both, its public method is what calls the other.
        if callable(vars(cls).get(f"_{name}")) and _is_gyms(getattr(cls, name, None)):
            setattr(cls, name, functools.partialmethod(_call_method, f"_{name}"))


def _is_gyms(thing: Any) -> bool:
    return str(getattr(thing, "__module__", "")).startswith("gym.")


@pickles.stable_name("call_method")
def _call_method(env: Any, _name: str, *args: Any, **kwargs: Any) -> Any:
    return getattr(env, _name)(*args, **kwargs)


def _offer_underscored(cls: Any) -> None:
    """Serves `super()._step(action)` and `render(close=True)` on gym's own classes."""
    if "render" in vars(cls):
        cls.render = _with_close(cls.render)
    for name in ("step", "reset", "render", "seed", "close"):
        if name in vars(cls):
            patching.supply(cls, **{f"_{name}": vars(cls)[name]})


def _with_close(render: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(render)
    def render_or_close(self: Any, *args: Any, close: bool = False, **kwargs: Any) -> Any:
        if len(args) == 2 and isinstance(args[1], bool):
            close, args = args[1], args[:1]
        if not close:
            return render(self, *args, **kwargs)
        # Only the window was closed; wrappers such as Monitor went on working.
        return self.unwrapped.close()

    return render_or_close
