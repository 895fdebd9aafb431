"""Makes environments of Gymnasium or gym, behind one interface."""

from __future__ import annotations

import importlib
from typing import Any

from harness.backend import silence
from harness.errors import RunError
from harness.spaces import Space


class Environment:
    """One environment that takes a seed at each reset and tells a time limit from an ending."""

    def __init__(self, library: Any, env_id: str, fallback_time_limit: int) -> None:
        self._old_api = _version(library) < (0, 26)
        self.raw = library.make(env_id, **({} if self._old_api else {"disable_env_checker": True}))
        if self.raw.spec.max_episode_steps is None:
            # Without a limit, a greedy policy that walks in circles would never finish.
            self.raw = library.wrappers.TimeLimit(self.raw, fallback_time_limit)
        self._discrete = hasattr(self.raw.action_space, "n")

    def reset(self, seed: int) -> Any:
        """Starts an episode and returns its first observation."""
        if self._old_api:
            self.raw.seed(int(seed))
            return self.raw.reset()
        return self.raw.reset(seed=int(seed))[0]

    def step(self, action: Any) -> tuple[Any, float, bool, bool]:
        """Returns `(observation, reward, terminated, truncated)`."""
        result = self.raw.step(int(action) if self._discrete else action)
        if self._old_api:
            observation, reward, done, info = result
            truncated = info.get("TimeLimit.truncated", False)
            return observation, reward, done and not truncated, truncated
        return result[:4]


class Task:
    """The environment that the flags name: its spaces, and a way to make copies of it."""

    def __init__(self, env_id: str, api: str, fallback_time_limit: int) -> None:
        self._env_id = env_id
        self._fallback_time_limit = fallback_time_limit
        failures = []
        for name in ("gymnasium", "gym") if api == "auto" else (api,):
            try:
                with silence():
                    self._library = importlib.import_module(name)
                    probe = self.make().raw
                break
            except Exception as error:  # An environment's constructor may raise anything.
                failures.append(f"{name}: {error}")
        else:
            raise RunError(f"cannot make --env={env_id} ({'; '.join(failures)})")
        probe.close()
        self._spec = probe.spec
        self.observations = Space(probe.observation_space, f"the observations of {env_id}")
        self.actions = Space(probe.action_space, f"the actions of {env_id}")

    def make(self) -> Environment:
        """Returns a new copy of the environment."""
        return Environment(self._library, self._env_id, self._fallback_time_limit)

    def make_native_vector(self, count: int) -> Any | None:
        """Returns the environment's own array implementation of `count` copies, if it has one."""
        spec = self._spec
        if _version(self._library) < (1, 0) or not (
            spec.vector_entry_point and self._library.spec(spec.id).max_episode_steps
        ):
            return None
        return self._library.make_vec(spec.id, count, vectorization_mode="vector_entry_point")


def _version(library: Any) -> tuple[int, ...]:
    return tuple(int(part) for part in library.__version__.split(".")[:2])
