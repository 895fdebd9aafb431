"""The base class of the tabular tasks, which tutorials use, for when gym 0.15.7 is missing."""

from __future__ import annotations

from typing import Any

import gym
from gym.envs.toy_text.utils import categorical_sample

from tf_util.legacy.imports import patching


class DiscreteEnv(gym.Env):
    """A table: `P[state][action]` lists `(probability, next state, reward, done)`.

    `isd` holds the probability of starting in each of the `nS` states.
    """

    def __init__(self, nS: int, nA: int, P: Any, isd: Any) -> None:
        self.nS, self.nA, self.P, self.isd = nS, nA, P, isd
        self.observation_space = gym.spaces.Discrete(nS)
        self.action_space = gym.spaces.Discrete(nA)
        DiscreteEnv.reset(self)

    def reset(self) -> int:
        """Draws a first state."""
        self.s, self.lastaction = int(categorical_sample(self.isd, self.np_random)), None
        return self.s

    def step(self, action: Any) -> tuple[int, float, bool, dict[str, Any]]:
        """Draws a transition."""
        outcomes = self.P[self.s][action]
        drawn = categorical_sample([outcome[0] for outcome in outcomes], self.np_random)
        probability, self.s, reward, done = outcomes[drawn]
        self.lastaction = action
        return int(self.s), reward, done, {"prob": probability}


def patch(toy_text: Any) -> None:
    """Patches `gym.envs.toy_text`."""
    patching.supply_module(
        "gym.envs.toy_text.discrete", DiscreteEnv=DiscreteEnv, categorical_sample=categorical_sample
    )
    for task in (toy_text.FrozenLakeEnv, toy_text.TaxiEnv):
        patching.supply(
            task,
            nS=property(lambda env: env.observation_space.n),
            nA=property(lambda env: env.action_space.n),
            isd=property(lambda env: env.initial_state_distrib),
        )
