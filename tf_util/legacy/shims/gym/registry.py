"""Retired environment ids, and the old fields of an environment's specification."""

from __future__ import annotations

import copy
from typing import Any

from gym.envs import registration

from tf_util.legacy.errors import announce
from tf_util.legacy.imports import patching
from tf_util.legacy.shims.gym.retired import SUCCESSORS

_LIMIT_TAG = "wrapper_config.TimeLimit.max_episode_steps"

_Spec = registration.EnvSpec
_plain_init = _Spec.__init__
_plain_make = _Spec.make
_plain_registry_make = registration.EnvRegistry.make


def patch() -> None:
    """Patches `gym.envs.registration`."""
    _Spec.__init__ = _init
    _Spec.make = _make
    registration.EnvRegistry.make = _registry_make
    patching.supply(
        _Spec,
        timestep_limit=_alias("max_episode_steps"),
        _entry_point=_alias("entry_point"),
        _kwargs=_alias("kwargs"),
        _env_name=_alias("name"),
        tags=property(_Tags),
        _tags=None,
        trials=100,
        max_episode_seconds=None,
        successor=None,
    )
    # Programs look an id up in `registry.all()` before they make it.
    specs = registration.registry.env_specs
    for retired, successor in SUCCESSORS.items():
        spec = copy.deepcopy(specs[successor])
        spec.version, spec.successor = registration.parse_env_id(retired)[2], successor
        specs[retired] = spec


class _Tags(dict):
    """A specification's tags, one of which is its time limit."""

    def __init__(self, spec: Any) -> None:
        super().__init__(spec._tags or {}, **{_LIMIT_TAG: spec.max_episode_steps})
        self._spec = spec

    def __setitem__(self, key: str, value: Any) -> None:
        super().__setitem__(key, value)
        self._spec._tags = dict(self)
        self._spec.max_episode_steps = self[_LIMIT_TAG]

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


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
    if self.successor:
        announce(f"{self.id} is retired; using {self.successor} in its place.")
        spec.version, spec.successor = registration.parse_env_id(self.successor)[2], None
    return _plain_make(spec, **kwargs)


def _registry_make(self: Any, path: str, **kwargs: Any) -> Any:
    """Skips gym's advice to upgrade, and its failure on `module:Task-v0`."""
    if registration.parse_env_id(path.rpartition(":")[2])[2] is None:
        return _plain_registry_make(self, path, **kwargs)
    return self.spec(path).make(**kwargs)
