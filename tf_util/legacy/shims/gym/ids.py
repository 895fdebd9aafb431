"""Every environment id that old programs use, and what it needs. This does not import gym."""

from __future__ import annotations

import functools
import itertools

from tf_util.legacy.imports.library import Environment
from tf_util.legacy.imports.parts import Part, Release

OLD_GYM = Release("gym", "0.15.7", "gym")
OLD_TASKS = Part("tasks", "gym 0.15.7's tasks", {"scipy": "scipy", "six": "six"}, [OLD_GYM])
BOX2D = Part("box2d", "the Box2D physics engine", {"Box2D": "box2d>=2.3.10"})
# 0.9 is the first ale-py that holds the games.
ATARI = Part(
    "atari", "the Atari emulator", {"ale_py": "ale-py>=0.9", **OLD_TASKS.requirements}, [OLD_GYM]
)
MUJOCO = Part(
    "mujoco",
    "the MuJoCo physics engine",
    {"mujoco": "mujoco>=3.3", **OLD_TASKS.requirements},
    [OLD_GYM],
)

# A family is a package below `gym.envs`. Those not listed are also in gym 0.22.
FAMILY_PARTS = {
    "algorithmic": OLD_TASKS,
    "atari": ATARI,
    "box2d": BOX2D,
    "mujoco": MUJOCO,
    "robotics": MUJOCO,
    "unittest": OLD_TASKS,
}

# gym 0.15.7 does not have these.
NEWER = {"Blackjack-v1", "CarRacing-v1", "FrozenLake-v1", "FrozenLake8x8-v1", "Pendulum-v1"}
# gym 0.22 does not have these, and what they run as until gym 0.15.7 is installed.
SUCCESSORS = {env_id.replace("-v1", "-v0"): env_id for env_id in NEWER}
_ONLY_IN_OLD = """GuessingGame-v0 HotterColder-v0 KellyCoinflip-v0 KellyCoinflipGeneralized-v0
    NChain-v0 Roulette-v0""".split()
_REMOVED = """CNNClassifierTraining-v0 ConvergenceControl-v0 Go19x19-v0 Go9x9-v0 Hex9x9-v0
    OffSwitchCartpole-v0 OffSwitchCartpoleProb-v0 PredictActionsCartpole-v0 PredictObsCartpole-v0
    SemisuperPendulumDecay-v0 SemisuperPendulumNoise-v0 SemisuperPendulumRandom-v0""".split()

_GAMES = """Adventure AirRaid Alien Amidar Assault Asterix Asteroids Atlantis BankHeist BattleZone
    BeamRider Berzerk Bowling Boxing Breakout Carnival Centipede ChopperCommand CrazyClimber
    Defender DemonAttack DoubleDunk ElevatorAction Enduro FishingDerby Freeway Frostbite Gopher
    Gravitar Hero IceHockey Jamesbond JourneyEscape Kangaroo Krull KungFuMaster MontezumaRevenge
    MsPacman NameThisGame Phoenix Pitfall Pong Pooyan PrivateEye Qbert Riverraid RoadRunner Robotank
    Seaquest Skiing Solaris SpaceInvaders StarGunner Tennis TimePilot Tutankham UpNDown Venture
    VideoPinball WizardOfWor YarsRevenge Zaxxon"""
_WALKERS = "Ant HalfCheetah Hopper Humanoid Swimmer Walker2d"
_BODIES = f"{_WALKERS} HumanoidStandup InvertedDoublePendulum InvertedPendulum Reacher"
_ARMS = "Pusher Striker Thrower"
_HELD = "Block BlockRotateParallel BlockRotateXYZ BlockRotateZ Egg EggRotate Pen PenRotate"


def _ids(*pieces: str) -> list[str]:
    """Joins one word of each piece, in every way. A dot is the empty word."""
    choices = [[word.strip(".") for word in piece.split()] for piece in pieces]
    return ["".join(words) for words in itertools.product(*choices)]


def _atari(versions: str) -> list[str]:
    return _ids(_GAMES, ". -ram", ". Deterministic NoFrameskip", versions)


@functools.lru_cache(maxsize=None)
def families() -> dict[str, str]:
    """Returns the family of each id of gym 0.15.7 and gym 0.22."""
    members = {
        "algorithmic": _ids(
            "Copy DuplicatedInput RepeatCopy Reverse ReversedAddition ReversedAddition3", "-v0"
        ),
        "atari": _atari("-v0 -v4"),
        "box2d": _ids(
            """BipedalWalker-v3 BipedalWalkerHardcore-v3 CarRacing-v0 CarRacing-v1 LunarLander-v2
            LunarLanderContinuous-v2"""
        ),
        "classic_control": _ids("Acrobot-v1 MountainCar-v0 MountainCarContinuous-v0")
        + _ids("CartPole Pendulum", "-v0 -v1"),
        "mujoco": _ids(f"{_BODIES} {_ARMS}", "-v2") + _ids(_WALKERS, "-v3"),
        "robotics": _ids("Fetch", "PickAndPlace Push Reach Slide", ". Dense", "-v1")
        + _ids("HandReach", ". Dense", "-v0")
        + _ids("HandManipulate", f"{_HELD} BlockFull EggFull PenFull", ". Dense", "-v0")
        + _ids("HandManipulate", _HELD, "TouchSensors", ". Dense", "-v0 -v1"),
        "toy_text": _ids("Blackjack FrozenLake FrozenLake8x8", "-v0 -v1")
        + _ids("CliffWalking-v0 Taxi-v3")
        + _ONLY_IN_OLD,
        "unittest": _ids(
            "CubeCrash CubeCrashScreenBecomesBlack CubeCrashSparse MemorizeDigits", "-v0"
        ),
    }
    return {env_id: family for family, env_ids in members.items() for env_id in env_ids}


@functools.lru_cache(maxsize=None)
def older() -> dict[str, tuple[str, str]]:
    """For each id from before gym 0.15.7, returns the id that it runs as, and what differs."""
    engine = "It ran on MuJoCo 1.31, whose solver and contacts differed"
    groups = [
        (["Acrobot-v0"], 1, "It showed 4 numbers, not 6, and ended after 200 steps, not 500"),
        (
            _ids("BipedalWalker", ". Hardcore", "-v2"),
            3,
            "Its lidar saw any one of the obstacles along a ray, not the nearest",
        ),
        (["Taxi-v1"], 3, "Its map lacked one wall, and on Python 3 the taxi could not go sideways"),
        (["Taxi-v2"], 3, "Its map lacked one wall"),
        (_ids(_BODIES, "-v1"), 2, engine),
        (["Ant-v1"], 2, f"{engine}, and it rewarded the centre of mass's speed, not the torso's"),
        (_ids(_ARMS, "-v0"), 2, engine),
        (_atari("-v3"), 4, "It ran on an older emulator, where some games had more actions"),
    ]
    return {
        env_id: (f"{env_id[:-1]}{version}", difference)
        for env_ids, version, difference in groups
        for env_id in env_ids
    }


def describe(env_id: str) -> Environment | None:
    """Returns what an id needs and how it differs from the old task, or None if it is unknown."""
    if env_id in _REMOVED:
        return Environment(refusal="gym dropped it after 0.9.5. Copy its file into the program")
    note = ""
    if env_id in older():
        successor, difference = older()[env_id]
        note = f"{env_id} is retired; using {successor} in its place. {difference}."
        env_id = successor
    elif env_id in SUCCESSORS and OLD_TASKS.is_installed():
        note = f"{env_id} is retired; it runs as it did in gym 0.15.7."
    elif env_id in SUCCESSORS:
        note = (
            f"{env_id} is retired; using {SUCCESSORS[env_id]} in its place, whose rules differ. "
            f"For the old task, run `{OLD_TASKS.command}`."
        )
    if env_id not in families():
        return None
    part = OLD_TASKS if env_id in _ONLY_IN_OLD else FAMILY_PARTS.get(families()[env_id])
    return Environment(part, note)
