"""Lets gym's `MujocoEnv` also serve the subclasses that were written for its earlier releases."""

from __future__ import annotations

import inspect
from types import ModuleType
from typing import Any

import numpy as np

from tf_util.legacy.imports import patching


def patch(module: ModuleType) -> None:
    """Patches `gym.envs.mujoco.mujoco_env`, unless the real mujoco-py is beneath it."""
    base = module.MujocoEnv
    if not hasattr(base, "_set_action_space") or not hasattr(module.mujoco_py, "MjModel"):
        return
    set_action_space, get_body_com = base._set_action_space, base.get_body_com

    # The constructor calls this once it has its model, and before it takes a first step.
    def _set_action_space(env: Any) -> Any:
        space = set_action_space(env)
        env._is_for_0_5 = _is_for_0_5(type(env))
        if env._is_for_0_5:
            env.sim.forward()
            # gym's own tasks need the newer arrays. That model has `data` too.
            if not any(kind.__module__.startswith("gym.") for kind in _subclasses(type(env), base)):
                env.model = env.model.older_view
                env.data = env.model.data
        return space

    def _get_body_com(env: Any, body_name: str) -> np.ndarray:
        if not env._is_for_0_5:
            return get_body_com(env, body_name)
        return env.sim.data.subtree_com[env.model.body_name2id(body_name)].copy()

    base._is_for_0_5 = False
    base._set_action_space, base.get_body_com = _set_action_space, _get_body_com
    patching.supply(
        base, get_body_comvel=_get_body_comvel, get_body_xmat=_get_body_xmat, obs_dim=_ObsDim()
    )


def _subclasses(task: type, base: type) -> list[type]:
    return [kind for kind in task.__mro__ if kind is not base and issubclass(kind, base)]


def _is_for_0_5(task: type) -> bool:
    """Whether a task is written for mujoco-py 0.5: it defines `_step`, and never mentions `sim`."""
    own = [vars(kind) for kind in task.__mro__ if not kind.__module__.startswith("gym.")]
    functions = [each for members in own for each in members.values() if inspect.isfunction(each)]
    return any("_step" in members for members in own) and not any(
        "sim" in function.__code__.co_names for function in functions
    )


def _get_body_comvel(env: Any, body_name: str) -> np.ndarray:
    return env.model.body_comvels[env.model.body_name2id(body_name)]


def _get_body_xmat(env: Any, body_name: str) -> np.ndarray:
    return env.sim.data.get_body_xmat(body_name).copy()


class _ObsDim:
    """The size of an observation. Unlike a property, it lets a task set its own."""

    def __get__(self, env: Any, owner: type) -> Any:
        return self if env is None else int(np.prod(env.observation_space.shape))
