"""What `speed.py` compares: each group yields rows of samples for our side and the peer's."""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable, Dict, Iterator, List, Tuple

from processes import CORES, LOOPBACK_ONLY, ROOT, run, run_example

# `seconds` for one unit of work, and the process's peak `megabytes`.
Sample = Dict[str, float]
Side = Callable[[], Sample]
Rows = Iterator[Tuple[str, Dict[str, List[Sample]]]]

ROUNDS = 3
ONE_CORE = CORES[-1:]
PYTHON = {
    name: ROOT / ".envs" / name / "bin" / "python" for name in ("legacy", "peer-sb3", "peer-tf115")
}

# The RL Zoo's settings, as in programs/sb3_dqn.py.
_ZOO = """--env=CartPole-v1 --total_steps=50176 --hidden=256,256 --batch_size=64 --train_every=256
    --gradient_steps=128 --learning_starts=1000 --buffer_size=100000 --learning_rate=2.3e-3
    --final_learning_rate=2.3e-3 --discount=0.99 --n_step=1 --nodouble_q --norescale --huber_delta=1
    --max_grad_norm=10 --target_every=10 --tau=1 --exploration_steps=8000 --final_epsilon=0.04
    --select_episodes=0"""


def _output(python: list[Any], name: str, *args: Any, cores: Any = ONE_CORE) -> tuple[Any, float]:
    output, megabytes = run([*python, ROOT / "benchmarks" / "programs" / name, *args], cores)
    return json.loads(output.splitlines()[-1]), megabytes


def _program(python: list[Any], name: str, *args: Any) -> Side:
    def sample() -> Sample:
        found, megabytes = _output(python, name, *args)
        return {"seconds": found["seconds"] / found.get("steps", 1), "megabytes": megabytes}

    return sample


def _example(example: str, flags: str, ranks: int = 1) -> Side:
    def sample() -> Sample:
        with tempfile.TemporaryDirectory() as folder:
            all_flags = f"{flags} --eval_episodes=1"
            found = run_example(example, all_flags, Path(folder), CORES[-ranks:], ranks)
        seconds = found["train_seconds"] / found["env_steps"]
        return {"seconds": seconds, "megabytes": found["megabytes"]}

    return sample


def _es(env: str, population: int, steps: int, ranks: int = 1) -> Side:
    flags = f"--env={env} --hidden=32,32 --starts=1 --population={population} --total_steps={steps}"
    return _example("es", flags, ranks)


def _in_turn(**sides: Side) -> dict[str, list[Sample]]:
    rounds = [[side() for side in sides.values()] for _ in range(ROUNDS)]
    return {name: list(samples) for name, samples in zip(sides, zip(*rounds))}


def _calls(group: str, cores: Any) -> Rows:
    rows, _ = _output([sys.executable], "calls.py", group, cores=cores)
    for name, sides in rows.items():
        yield name, {side: [{"seconds": x} for x in samples] for side, samples in sides.items()}


def small() -> Rows:
    """Calls on a small network."""
    return _calls("small", ONE_CORE)


def heavy() -> Rows:
    """Calls whose time is all in the ops."""
    return _calls("heavy", CORES)


def advantage() -> Rows:
    """Generalized advantages."""
    return _calls("advantage", ONE_CORE)


def dqn() -> Rows:
    """Time for each environment step."""
    peer = _program([PYTHON["peer-sb3"]], "sb3_dqn.py", 50176)
    yield "DQN, CartPole", _in_turn(peer=peer, ours=_example("dqn", _ZOO))


def es() -> Rows:
    """Time for each environment step. The peer is as quick in a short run as in a long one."""
    for env, population, steps in [("CartPole-v1", 128, 3_000_000), ("Pendulum-v1", 64, 500_000)]:
        peer = _program([PYTHON["peer-sb3"]], "sb3_ars.py", env, population, 100_000)
        limit = _program([sys.executable], "stepping.py", env, population, steps)
        yield f"ES, {env[:-3]}", _in_turn(peer=peer, ours=_es(env, population, steps), limit=limit)


def mpi() -> Rows:
    """The peer is one rank."""
    one, two = (_es("Pendulum-v1", 64, 1_000_000, ranks) for ranks in (1, 2))
    yield "ES, two ranks", _in_turn(peer=one, ours=two)


def runner() -> Rows:
    """The peer is the same program on TensorFlow 1.15."""
    ours = [*LOOPBACK_ONLY, PYTHON["legacy"], "-m", "tf_util.legacy", "run"]
    peer = [*LOOPBACK_ONLY, PYTHON["peer-tf115"]]
    for name in ("deepq", "ppo1"):
        file = f"baselines_{name}.py"
        yield f"runner, {name}", _in_turn(peer=_program(peer, file), ours=_program(ours, file))
    yield (
        "runner, start-up",
        _in_turn(
            peer=_program([PYTHON["legacy"]], "startup.py", "peer"),
            ours=_program([PYTHON["legacy"]], "startup.py", "ours"),
        ),
    )


def trajectories() -> Rows:
    """The peer is a bare loop over `pickle.load`."""
    sides = {
        side: _program([sys.executable], "load_trajectories.py", side) for side in ("peer", "ours")
    }
    yield "10,000 trajectories", _in_turn(**sides)


def scaling() -> Rows:
    """The peer is the same work at ten times the size. The examples' time is for each step."""
    yield from _calls("scaling", ONE_CORE)
    large, small = (_es("Pendulum-v1", population, 384_000) for population in (640, 64))
    yield "population, 64 to 640", _in_turn(peer=large, ours=small)
    flags = "--select_episodes=0 --gradient_steps=4 --buffer_size={0} --total_steps={0}"
    large, small = (_example("dqn", flags.format(size)) for size in (200_000, 20_000))
    yield "replay, 20,000 to 200,000", _in_turn(peer=large, ours=small)


GROUPS = [small, heavy, advantage, dqn, es, mpi, runner, trajectories, scaling]
