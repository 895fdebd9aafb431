"""Serves gym 0.15.7's own tasks as `gym.envs.*`, and keeps gym 0.22's beside them.

The old ones take the usual names, because programs import, subclass and patch them there. The
newer ones are in `gym.envs.v0_22`, for the ids, arguments and pickles that only they have.
"""

from __future__ import annotations

import functools
import importlib
import inspect
import os
import sys
from types import ModuleType
from typing import Any, Callable

import gym

from tf_util.legacy.errors import MissingPartError
from tf_util.legacy.imports import callers, patching
from tf_util.legacy.shims.gym import ids

OLD_FOLDER = os.path.join(ids.OLD_GYM.folder, "gym", "envs")
_NEWER_FOLDER = os.path.dirname(gym.envs.__file__)
_NEWER = "gym.envs.v0_22"
# An instance with one of these was pickled as a task of gym 0.22.
_NEWER_FIELDS = {"screen", "initial_state_distrib", "sab"}


def patch() -> None:
    """Puts the old tasks first, if they are installed."""
    patching.supply_module(_NEWER, __path__=[_NEWER_FOLDER])
    patching.after_import("gym.envs.box2d", _require_box2d)
    gym.error.DependencyNotInstalled.__str__ = _without_stale_hint
    if not ids.OLD_TASKS.is_installed():
        patching.after_import("gym.envs.toy_text", _imitate_old_toy_text)
        return
    gym.envs.__path__.insert(0, OLD_FOLDER)
    patching.SUPPLIED.update(f"gym.envs.{name}" for name in ("algorithmic", "atari", "robotics"))
    patching.SUPPLIED.add("gym.envs.classic_control.rendering")
    patching.after_import("gym.envs.toy_text", _extend_old_toy_text)
    patching.after_import(f"{_NEWER}.box2d.car_racing", _use_newer_car)


def is_old(task: type) -> bool:
    """Whether a class is from gym 0.15.7."""
    return callers.is_pinned(getattr(sys.modules.get(task.__module__), "__dict__", {}))


def newer(task: type) -> Any:
    """Returns gym 0.22's class of the same name."""
    if not is_old(task):
        return task
    module = importlib.import_module(task.__module__.replace("gym.envs", _NEWER, 1))
    return getattr(module, task.__name__)


def accept_newer_calls(task: Any) -> None:
    """Lets an old class take what gym 0.22's did: `reset(seed=...)`, arguments and pickles."""
    if "reset" in vars(task):
        task.reset = _with_seed(task.reset)
    if task.__module__.split(".")[2] in ("box2d", "classic_control", "toy_text"):
        task.__new__, task.viewer = staticmethod(_new), None
        if not hasattr(task, "__setstate__"):
            task.__setstate__ = _set_state


def _with_seed(reset: Callable[[Any], Any]) -> Callable[..., Any]:
    @functools.wraps(reset)
    def seed_and_reset(
        self: Any, *, seed: int | None = None, return_info: bool = False, options: object = None
    ) -> Any:
        if seed is not None:
            self.seed(seed)
        return (reset(self), {}) if return_info else reset(self)

    return seed_and_reset


def _new(cls: Any, *args: Any, **kwargs: Any) -> Any:
    if (args or kwargs) and is_old(cls):
        try:
            inspect.signature(cls.__init__).bind(None, *args, **kwargs)
        except TypeError:
            if os.path.exists(inspect.getfile(cls).replace(OLD_FOLDER, _NEWER_FOLDER)):
                return newer(cls)(*args, **kwargs)
    return object.__new__(cls)


def _set_state(self: Any, state: dict[str, Any]) -> None:
    vars(self).update(state)
    has_newer_fields = _NEWER_FIELDS & set(state) and not {"viewer", "isd"} & set(state)
    # gym 0.19 to 0.21 had the newer ids, with the old fields.
    if has_newer_fields or getattr(state.get("spec"), "id", None) in ids.NEWER:
        self.__class__ = newer(type(self))


def _without_stale_hint(error: Exception) -> str:
    """gym would add advice to install `mujoco_py` or `gym[atari]` to our command."""
    cause = error.__context__
    return str(cause) if isinstance(cause, MissingPartError) else Exception.__str__(error)


def _require_box2d(package: ModuleType) -> None:
    """Without Box2D, gym leaves the package empty and says nothing."""
    if package.Box2D is None and not ids.BOX2D.is_installed():
        del sys.modules[package.__name__]
        raise ids.BOX2D.error(package.__name__)


def _imitate_old_toy_text(toy_text: ModuleType) -> None:
    importlib.import_module("tf_util.legacy.shims.gym.toy_text").patch(toy_text)


def _extend_old_toy_text(toy_text: ModuleType) -> None:
    toy_text.__path__.append(os.path.join(_NEWER_FOLDER, "toy_text"))
    for task in (toy_text.CliffWalkingEnv, toy_text.FrozenLakeEnv, toy_text.TaxiEnv):
        task.__getattr__ = _newer_field


def _newer_field(env: Any, name: str) -> Any:
    return object.__getattribute__(env, "isd" if name == "initial_state_distrib" else name)


def _use_newer_car(car_racing: Any) -> None:
    car_racing.Car = newer(car_racing.Car)
