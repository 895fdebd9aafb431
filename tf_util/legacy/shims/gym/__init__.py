"""gym as it was from 0.9 to 0.21, patched onto gym 0.22."""

from __future__ import annotations

from typing import Any

from tf_util.legacy.imports.library import Environment, Library, deferred
from tf_util.legacy.imports.parts import Part
from tf_util.legacy.shims.gym.retired import SUCCESSORS

GYM = Part("gym", "gym 0.22", requirements={"gym": "gym<=0.22.0", "pygame": "pygame"})

_GYM_SITE = "The gym scoreboard has closed; remove the call"
_REFUSED = {
    "gym.benchmark_spec": "List the environment ids in the program",
    "gym.benchmarks": "List the environment ids in the program",
    "gym.envs.algorithmic": "Use the gym-algorithmic package",
    "gym.envs.atari": "Install ale-py, and make the game by its id with gym.make",
    "gym.envs.classic_control.rendering": "Draw with pygame, or copy that file from gym 0.21",
    "gym.envs.robotics": "Use the gymnasium-robotics package",
    "gym.scoreboard": _GYM_SITE,
    "gym.upload": _GYM_SITE,
    "gym.wrappers.ToDiscrete": "Write a gym.ActionWrapper",
}


def _environment(env_id: str) -> Environment | None:
    if env_id in SUCCESSORS:
        return Environment(note=f"It is retired, and runs as {SUCCESSORS[env_id]}.")
    return None


def _clear_notices(notices: Any) -> None:
    """They tell the user to port the program to Gymnasium."""
    notices.notices.clear()


LIBRARY = Library(
    "gym",
    patches={"gym": deferred(f"{__name__}.patches:patch"), "gym_notices.notices": _clear_notices},
    parts=[GYM],
    needs={"gym": GYM},
    refused=_REFUSED,
    environment=_environment,
    pickled={
        **{
            f"gym_api.{name}": f"{__name__}.{name}"
            for name in ("environments", "seeding", "spaces", "wrappers")
        },
        "gym_api.toy_text": "gym.envs.toy_text.discrete",
        "stable.RandomState": f"{__name__}.seeding:RandomState",
        "stable.call_method": f"{__name__}.environments:_call_method",
        "stable.Skip": f"{__name__}.wrappers:_Skip",
    },
)
