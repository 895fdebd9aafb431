"""Plays episodes: many side by side, or one after another in a way that a checkpoint can hold."""

from __future__ import annotations

import enum
import sys
from typing import Any, Callable, NamedTuple

import numpy as np

from harness.environments import Task

Policy = Callable[[np.ndarray], np.ndarray]

_EVALUATION_BATCH = 50


class Purpose(enum.IntEnum):
    """What an episode is for. Its seed leaves this remainder, so no two purposes share a seed."""

    TRAINING = 0
    SELECTION = 1
    EVALUATION = 2

    def seeds(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Draws `count` episode seeds."""
        return rng.integers(2**29, size=count) * len(Purpose) + self.value


class Episodes(NamedTuple):
    """The return of each episode, their steps in all, and the observations acted on, if kept."""

    returns: np.ndarray
    steps: int
    observations: np.ndarray | None


class VectorEnvironment:
    """Copies of an environment that play one episode each, with one policy call for each step.

    It uses the environment's array implementation if there is one and `native` allows it. Library
    vector environments start a new episode where one ends, so only the first is counted. Otherwise
    it steps plain copies, and only those that are still playing.
    """

    def __init__(self, task: Task, count: int, native: bool = True) -> None:
        self._space = task.observations
        self._native = task.make_native_vector(count) if native else None
        self._copies = [task.make() for _ in range(count)] if self._native is None else []

    def play(self, policy: Policy, seeds: np.ndarray, keep_observations: bool = False) -> Episodes:
        """Plays an episode from each seed. An array implementation takes just the first seed."""
        if self._native is None:
            first = [env.reset(seed) for env, seed in zip(self._copies, seeds)]
        else:
            first = self._native.reset(seed=int(seeds[0]))[0]
        observations = np.array(first, self._space.dtype)
        playing = np.ones(len(observations), bool)
        returns, steps, seen = np.zeros(len(observations)), 0, []
        while playing.any():
            steps += int(np.count_nonzero(playing))
            if keep_observations:
                seen.append(observations[playing])
            self._step(policy(observations), observations, returns, playing)
        return Episodes(returns, steps, np.concatenate(seen) if seen else None)

    def _step(
        self, actions: Any, observations: np.ndarray, returns: np.ndarray, playing: np.ndarray
    ) -> None:
        """Takes one step and updates the last three arguments in place."""
        rows: Any
        if self._native is None:
            rows = np.flatnonzero(playing)
            results = zip(*[self._copies[row].step(actions[row]) for row in rows.tolist()])
        else:
            rows, results = slice(None), self._native.step(actions)[:4]
        observations[rows], rewards, terminated, truncated = results
        returns[rows] += np.where(playing[rows], rewards, 0.0)
        playing[rows] &= ~np.logical_or(terminated, truncated)


def evaluate(task: Task, policy: Policy, seed: int, count: int) -> np.ndarray:
    """Returns the returns of `count` episodes that training and selection never see."""
    seeds = Purpose.EVALUATION.seeds(np.random.default_rng([seed, Purpose.EVALUATION]), count)
    envs = VectorEnvironment(task, min(count, _EVALUATION_BATCH), native=False)
    batches = np.split(seeds, range(_EVALUATION_BATCH, count, _EVALUATION_BATCH))
    return np.concatenate([envs.play(policy, batch).returns for batch in batches])


class ResumableEnvironment:
    """An environment that starts its next episode by itself, and can be saved at any step.

    Simulators cannot be saved in general, so it saves the seed and the actions of the episode
    so far, and plays them again.

    Attributes:
        observation: The observation to act on.
        last_return: The return of the last episode that ended.
    """

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        self._env, self._rng, self._dtype = task.make(), rng, task.observations.dtype
        self.last_return = 0.0
        self._start()

    def step(self, action: int) -> tuple[Any, float, bool, bool]:
        """Returns `(next observation, reward, terminated, truncated)`."""
        observation, reward, terminated, truncated = self._env.step(action)
        # A copy, as some environments hand out one array and overwrite it.
        self.observation = observation = np.array(observation, self._dtype)
        self._actions.append(int(action))
        self._return += float(reward)
        if terminated or truncated:
            self.last_return = self._return
            self._start()
        return observation, reward, terminated, truncated

    def get_state(self) -> dict[str, Any]:
        """Returns what a checkpoint needs."""
        return {"seed": self._seed, "actions": self._actions, "observation": self.observation}

    def set_state(self, state: dict[str, Any]) -> None:
        """Returns to the saved step, or starts a new episode if the environment ends elsewhere."""
        self._start(state["seed"])
        for action in state["actions"]:
            self.step(action)
        if not np.array_equal(self.observation, state["observation"]):
            print(
                "warning: the environment did not repeat the saved episode, so a new one starts",
                file=sys.stderr,
            )
            self._start()

    def _start(self, seed: int | None = None) -> None:
        self._seed = int(Purpose.TRAINING.seeds(self._rng, 1)[0]) if seed is None else seed
        self._actions: list[int] = []
        self._return = 0.0
        self.observation = np.array(self._env.reset(self._seed), self._dtype)
