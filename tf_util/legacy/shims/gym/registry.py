"""Registers the old environment ids, and restores the old fields of their specifications."""

from __future__ import annotations

import copy
import importlib
import importlib.util
import os
from types import SimpleNamespace
from typing import Any

import gym
from gym.envs import registration

from tf_util.legacy.errors import LegacyError, announce
from tf_util.legacy.imports import patching
from tf_util.legacy.shims.gym import ids, tasks

_LIMIT_TAG = "wrapper_config.TimeLimit.max_episode_steps"
_SIMULATORS = {
    "atari": "atari_py",
    "box2d": "Box2D",
    "mujoco": "mujoco_py",
    "robotics": "mujoco_py",
}
_SEVEN_GAMES = "BeamRider Breakout Enduro Pong Qbert Seaquest SpaceInvaders"
_BENCHMARKS = {
    "Atari40M": (_SEVEN_GAMES, 40_000_000),
    "Atari200M": (_SEVEN_GAMES, 200_000_000),
    "AtariExploration40M": (
        "Freeway Gravitar MontezumaRevenge Pitfall PrivateEye Solaris Venture",
        40_000_000,
    ),
}

_Spec = registration.EnvSpec
_plain_init = _Spec.__init__
_plain_make = _Spec.make
_plain_registry_make = registration.EnvRegistry.make


def patch() -> None:
    """Patches `gym.envs.registration`."""
    _Spec.__init__ = _init
    _Spec.make = _make
    _Spec.id = _Spec.id.setter(_set_id)
    registration.EnvRegistry.make = _registry_make
    patching.supply(
        _Spec,
        timestep_limit=_alias("max_episode_steps"),
        _entry_point=_alias("entry_point"),
        _kwargs=_alias("kwargs"),
        _env_name=_alias("name"),
        tags=property(_Tags, _set_tags),
        _tags=None,
        trials=100,
        max_episode_seconds=None,
        successor=None,
    )
    patching.supply(registration.EnvSpecTree, copy=lambda specs: dict(specs))  # It was a dict.
    patching.supply(gym, benchmark_spec=benchmark_spec)
    _register_old_ids(registration.registry.env_specs)


def benchmark_spec(id: str) -> SimpleNamespace:
    """Returns a list of Atari games, as `.tasks`, each with `env_id` and `max_timesteps`."""
    if id not in _BENCHMARKS:
        raise LegacyError(f"tf-util supplies the benchmarks {', '.join(_BENCHMARKS)}, not {id}.")
    games, steps = _BENCHMARKS[id]
    env_ids = [f"{game}NoFrameskip-v4" for game in games.split()]
    listed = [SimpleNamespace(env_id=each, max_timesteps=steps) for each in env_ids]
    return SimpleNamespace(id=id, name=id, tasks=listed)


def _register_old_ids(specs: Any) -> None:
    if ids.OLD_TASKS.is_installed():
        for spec in _old_specs():
            specs.tree[None][spec.name][spec.version] = spec
    # Programs look an id up in `registry.all()` before they make it, so each must be there.
    known = set(specs)
    for env_id, family in ids.families().items():
        if env_id not in known and env_id not in ids.SUCCESSORS:
            specs[env_id] = _Spec(env_id, f"gym.envs.{family}:NotInstalled")
    successors = {**ids.SUCCESSORS, **{old: new for old, (new, _) in ids.older().items()}}
    for retired in sorted(successors.keys() - known):
        spec = specs[retired] = copy.copy(specs[successors[retired]])
        spec.id, spec.successor, spec.kwargs = retired, successors[retired], dict(spec.kwargs)
    specs._length = len(list(iter(specs)))


def _old_specs() -> list[Any]:
    """Runs gym 0.15.7's own list of registrations."""
    found: list[Any] = []
    source: Any = importlib.util.spec_from_file_location(
        "old_registrations", os.path.join(tasks.OLD_FOLDER, "__init__.py")
    )
    register = registration.register
    # gym 0.22's `register` looks for a similar name each time, which would take seconds.
    registration.register = lambda **fields: found.append(_Spec(**fields))
    try:
        source.loader.exec_module(importlib.util.module_from_spec(source))
    finally:
        registration.register = register
    return found


class _Tags(dict):
    """A specification's tags, one of which is its time limit."""

    def __init__(self, spec: Any) -> None:
        super().__init__(spec._tags or {}, **{_LIMIT_TAG: spec.max_episode_steps})
        self._spec = spec

    def __setitem__(self, key: str, value: Any) -> None:
        self.update({key: value})

    def update(self, *args: Any, **kwargs: Any) -> None:
        super().update(*args, **kwargs)
        self._spec.tags = self

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def _set_tags(spec: Any, tags: dict[str, Any]) -> None:
    spec._tags = dict(tags)
    spec.max_episode_steps = tags.get(_LIMIT_TAG, spec.max_episode_steps)


def _set_id(spec: Any, env_id: str) -> None:
    spec.namespace, spec.name, spec.version = registration.parse_env_id(env_id)


def _alias(field: str) -> property:
    return property(lambda spec: getattr(spec, field), lambda spec, x: setattr(spec, field, x))


def _init(self: Any, *args: Any, **fields: Any) -> None:
    if "id" in fields:
        args = (fields.pop("id"), *args)
    if fields.pop("max_episode_seconds", None) is not None:
        raise ValueError("tf-util cannot supply max_episode_seconds. Use max_episode_steps.")
    fields.pop("local_only", None)  # It was for the scoreboard.
    self.trials = fields.pop("trials", _Spec.trials)
    self._tags = fields.pop("tags", None) or {}
    limit = fields.pop("timestep_limit", None) or self._tags.get(_LIMIT_TAG)
    if limit:
        fields["max_episode_steps"] = limit
    _plain_init(self, *args, **fields)
    self.kwargs = self.kwargs or {}


def _make(self: Any, **kwargs: Any) -> Any:
    spec = copy.copy(self)
    spec.order_enforce = False  # Programs reach the task as `env.env`, past one wrapper only.
    if str(self.entry_point).startswith("gym.envs."):
        _require_parts(self)
    if self.successor:
        announce(getattr(ids.describe(self.id), "note", ""))
        spec.id, spec.successor = self.successor, None
    if spec.id not in ids.NEWER or not str(self.entry_point).startswith("gym.envs."):
        return _plain_make(spec, **kwargs)
    spec.entry_point = tasks.newer(registration.load(self.entry_point))
    env = _plain_make(spec, **kwargs)
    env.unwrapped.spec.entry_point = self.entry_point
    return env


def _require_parts(spec: Any) -> None:
    """Names the command that installs what is missing, where gym would advise `mujoco-py`."""
    module, _, name = spec.entry_point.partition(":")
    family = module.split(".")[2]
    if name == "NotInstalled":
        raise ids.FAMILY_PARTS.get(family, ids.OLD_TASKS).error(spec.id)
    if family in _SIMULATORS:
        importlib.import_module(_SIMULATORS[family])


def _registry_make(self: Any, path: str, **kwargs: Any) -> Any:
    """Skips gym's advice to upgrade, and its failure on `module:Task-v0`."""
    refusal = getattr(ids.describe(path), "refusal", "")
    if refusal and path not in self.env_specs:
        raise gym.error.DeprecatedEnv(f"tf-util cannot supply {path}: {refusal}.")
    if registration.parse_env_id(path.rpartition(":")[2])[2] is None:
        return _plain_registry_make(self, path, **kwargs)
    return self.spec(path).make(**kwargs)
