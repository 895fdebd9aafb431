"""gym as it was from 0.9 to 0.21: gym 0.22, patched, with the tasks of gym 0.15.7."""

from __future__ import annotations

from typing import Any

from tf_util.legacy.imports.library import Library, deferred
from tf_util.legacy.imports.parts import Part
from tf_util.legacy.shims.gym import ids

GYM = Part("gym", "gym 0.22", requirements={"gym": "gym<=0.22.0", "pygame": "pygame"})

_RENDERING = "gym.envs.classic_control.rendering"
_GYM_SITE = "The gym scoreboard has closed; remove the call"
_REFUSED = {
    "gym.benchmarks": "List the environment ids in the program",
    "gym.scoreboard": _GYM_SITE,
    "gym.upload": _GYM_SITE,
    "gym.wrappers.ToDiscrete": "Write a gym.ActionWrapper",
}


def _clear_notices(notices: Any) -> None:
    """They tell the user to port the program to Gymnasium."""
    notices.notices.clear()


LIBRARY = Library(
    "gym",
    patches={"gym": deferred(f"{__name__}.patches:patch"), "gym_notices.notices": _clear_notices},
    # Only so that `from ... import rendering` names the missing part; the real module wins.
    modules={_RENDERING: lambda module: None},
    parts=[GYM, ids.OLD_TASKS, ids.BOX2D],
    needs={
        "gym": GYM,
        "Box2D": ids.BOX2D,
        _RENDERING: ids.OLD_TASKS,
        **{f"gym.envs.{family}": part for family, part in ids.FAMILY_PARTS.items()},
    },
    prefers={"gym": ids.OLD_TASKS},
    refused=_REFUSED,
    environment=ids.describe,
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
