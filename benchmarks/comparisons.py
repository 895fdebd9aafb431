"""What `speed.py` compares: each group yields, for each piece of work, samples of every side."""

from __future__ import annotations

import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Dict, Iterator, List, Tuple

from processes import CORES, LOOPBACK_ONLY, ROOT, run, run_example

# `seconds` for a call, or from a program's launch to its exit. A program adds its peak
# `megabytes`, and its `training` time if it trains.
Sample = Dict[str, float]
Side = Callable[[], Sample]
# The work, and the samples of "ours" and of each peer by its name.
Rows = Iterator[Tuple[str, Dict[str, List[Sample]]]]

ROUNDS = int(os.environ.get("ROUNDS", "3"))
ONE_CORE = CORES[-1:]
PYTHON = {
    name: ROOT / ".envs" / name / "bin" / "python" for name in ("legacy", "peer-sb3", "old-stack")
}
_RUNNER = [*LOOPBACK_ONLY, PYTHON["legacy"].with_name("tf-util"), "run"]
_TF115 = [*LOOPBACK_ONLY, PYTHON["old-stack"]]

# As in programs/peer_dqn.py.
_PLAIN_DQN = """--discount=0.99 --n_step=1 --nodouble_q --norescale --huber_delta=1 --tau=1
    --max_grad_norm=10 --buffer_size=100000 --learning_starts=1000 --select_episodes=0"""
_ZOO = """--env=CartPole-v1 --hidden=256,256 --batch_size=64 --train_every=256 --gradient_steps=128
    --learning_rate=2.3e-3 --final_learning_rate=2.3e-3 --target_every=10 --exploration_steps=8000
    --final_epsilon=0.04"""
_FROM_IMAGES = """--batch_size=32 --train_every=4 --gradient_steps=1 --target_every=1000
    --learning_rate=1e-4 --final_learning_rate=1e-4 --final_epsilon=0.05"""


def _output(python: list[Any], name: str, *args: Any, cores: Any = ONE_CORE) -> tuple[Any, float]:
    output, megabytes = run([*python, ROOT / "benchmarks" / "programs" / name, *args], cores)
    return json.loads(output.splitlines()[-1]), megabytes


def _sample(started: float, megabytes: float, training: float | None, share: float) -> Sample:
    """`share` is the steps asked for over those played: a run ends only with a whole generation."""
    seconds = time.perf_counter() - started
    if training is None:
        return {"seconds": seconds, "megabytes": megabytes}
    excess = training * (1 - share)
    return {"seconds": seconds - excess, "training": training - excess, "megabytes": megabytes}


def _program(python: list[Any], name: str, *args: Any, cores: Any = ONE_CORE) -> Side:
    """A program that reports its steps takes the number to play as its last argument."""

    def sample() -> Sample:
        started = time.perf_counter()
        found, megabytes = _output(python, name, *args, cores=cores)
        share = args[-1] / found["steps"] if "steps" in found else 1
        return _sample(started, megabytes, found.get("seconds"), share)

    return sample


def _example(example: str, flags: str, steps: int, ranks: int = 1, cores: int = 1) -> Side:
    def sample() -> Sample:
        with tempfile.TemporaryDirectory() as directory:
            all_flags = f"{flags} --total_steps={steps} --eval_episodes=1"
            started = time.perf_counter()
            found = run_example(example, all_flags, Path(directory), CORES[-cores:], ranks)
            share = steps / found["env_steps"]
            return _sample(started, found["megabytes"], found["train_seconds"], share)

    return sample


def _es(env: str, population: int, steps: int, api: str = "gymnasium", **placing: int) -> Side:
    flags = f"--env={env} --env_api={api} --population={population} --hidden=32,32 --starts=1"
    return _example("es", f"{flags} --select_episodes=0", steps, **placing)


def _in_turn(sides: dict[str, Side]) -> dict[str, list[Sample]]:
    rounds = [[side() for side in sides.values()] for _ in range(ROUNDS)]
    return {name: list(samples) for name, samples in zip(sides, zip(*rounds))}


def _calls(group: str, peer: str, cores: Any = ONE_CORE, onednn: bool = False) -> Rows:
    """Calls that one process times side by side. Left unset, oneDNN depends on the processor."""
    python = ["env", f"TF_ENABLE_ONEDNN_OPTS={onednn:d}", sys.executable]
    rows, _ = _output(python, "calls.py", group, cores=cores)
    for work, sides in rows.items():
        limit = "TensorFlow's executor alone" if work == "soft_update" else "NumPy"
        names = {"peer": peer, "limit": limit, "ours": "ours"}
        yield work, {names[side]: [{"seconds": x} for x in times] for side, times in sides.items()}


def _self_timed(python: list[Any], name: str, *args: Any) -> Side:
    """A program that times one call itself."""

    def sample() -> Sample:
        found, megabytes = _output(python, name, *args)
        return {"seconds": found["seconds"] / found.get("steps", 1), "megabytes": megabytes}

    return sample


def small() -> Rows:
    """Calls on a small network. Of these, oneDNN takes over only the action's matrix products."""
    plain, onednn = (dict(_calls("small", "`Session.run`", onednn=on)) for on in (False, True))
    yield "function", plain.pop("function")
    yield "function, with oneDNN", onednn["function"]
    yield from plain.items()


def heavy() -> Rows:
    """Calls whose time is all in the ops."""
    return _calls("heavy", "`Session.run`", CORES, onednn=True)


def advantage() -> Rows:
    """Generalized advantages."""
    return _calls("advantage", "A step-by-step `tf.scan`")


def dqn() -> Rows:
    """The RL Zoo's CartPole."""
    steps = 50_176
    peers = {
        name: _program([PYTHON["peer-sb3"]], "peer_dqn.py", library, "cartpole", steps)
        for name, library in [("SBX", "sbx"), ("Stable-Baselines3", "sb3")]
    }
    ours = _example("dqn", f"{_PLAIN_DQN} {_ZOO}", steps)
    yield "DQN, CartPole, 50,176 steps", _in_turn({**peers, "ours": ours})


def images() -> Rows:
    """DQN with convolutions, and an update every four steps."""
    for task, flags, steps in [
        ("MinAtar", "--env=MinAtar/Breakout-v1 --hidden=128", 40_000),
        ("Pong", "--env=ALE/Pong-v5 --hidden=512", 4000),
    ]:
        peer = _program([PYTHON["peer-sb3"]], "peer_dqn.py", "sb3", task.lower(), steps)
        flags += f" {_PLAIN_DQN} {_FROM_IMAGES} --exploration_steps={steps // 10}"
        sides = {"Stable-Baselines3": peer, "ours": _example("dqn", flags, steps)}
        yield f"DQN, {task}, {steps:,} steps", _in_turn(sides)


def es() -> Rows:
    """A population of 64 with a 32-32 policy. Every side plays the same number of steps."""
    for env, steps in [("Pendulum-v1", 2_000_000), ("Hopper-v5", 200_000)]:
        alone = _program([sys.executable], "stepping.py", env, 64, steps)
        sides = {"Ours on Gymnasium": _es(env, 64, steps), "Stepping alone": alone}
        if env == "Pendulum-v1":
            sides["evosax on gymnax"] = _program([PYTHON["peer-sb3"]], "evosax_es.py", 64, steps)
        sides["ours"] = _es(env, 64, steps, "envpool")
        yield f"ES on EnvPool, {env[:-3]}, {steps:,} steps", _in_turn(sides)


def ars() -> Rows:
    """The same population and policy as in `es`, beside augmented random search."""
    steps = 102_400
    peer = _program([PYTHON["peer-sb3"]], "sb3_ars.py", "Pendulum-v1", 64, steps)
    sides = {"SB3-Contrib's ARS": peer, "ours": _es("Pendulum-v1", 64, steps)}
    yield f"ES on Gymnasium, Pendulum, {steps:,} steps", _in_turn(sides)


def mpi() -> Rows:
    """Two ranks on two cores."""
    one, two = (_es("Pendulum-v1", 64, 2_000_000, ranks=n, cores=n) for n in (1, 2))
    yield "ES on two ranks, Pendulum, 2,000,000 steps", _in_turn({"One rank": one, "ours": two})


def threads() -> Rows:
    """Both sides are given two cores, which only EnvPool can use without MPI."""
    plain, pool = (_es("Hopper-v5", 64, 200_000, api, cores=2) for api in ("gymnasium", "envpool"))
    sides = {"Ours on Gymnasium": plain, "ours": pool}
    yield "ES on EnvPool, Hopper, the same on two cores", _in_turn(sides)


def _old_program(work: str, job: str, steps: int) -> Rows:
    """An unedited program with default settings, on all cores, from launch to exit."""
    theirs, ours = (
        _program(python, "old_programs.py", job, steps, cores=CORES) for python in (_TF115, _RUNNER)
    )
    yield work, _in_turn({"TensorFlow 1.15": theirs, "ours": ours})


def startup() -> Rows:
    """From launch to the first step of the environment."""
    return _old_program("Start-up to deepq's first step", "deepq_first_step", 1000)


def deepq() -> Rows:
    """Baselines' deepq with a small network."""
    return _old_program("Baselines' deepq, CartPole, 60,000 steps", "deepq_cartpole", 60_000)


def deepq_pong() -> Rows:
    """Baselines' deepq from pixels."""
    return _old_program("Baselines' deepq, Pong, 3,500 steps", "deepq_pong", 3500)


def sac() -> Rows:
    """Stable-Baselines' SAC."""
    return _old_program("Stable-Baselines' SAC, Pendulum, 7,000 steps", "sac_pendulum", 7000)


def ppo2() -> Rows:
    """Stable-Baselines' PPO2 with a small network."""
    return _old_program("Stable-Baselines' PPO2, CartPole, 89,600 steps", "ppo2_cartpole", 89_600)


def ppo2_pong() -> Rows:
    """Stable-Baselines' PPO2 from pixels."""
    return _old_program("Stable-Baselines' PPO2, Pong, 11,264 steps", "ppo2_pong", 11_264)


def ppo1() -> Rows:
    """Baselines' ppo1, which asks for one thread."""
    return _old_program("Baselines' ppo1, CartPole, 40,960 steps", "ppo1_cartpole", 40_960)


def keras() -> Rows:
    """Keras 2.2.4 on both sides."""
    for call in "predict", "fit":
        theirs, ours = (_self_timed(side, "keras_calls.py", call) for side in (_TF115, _RUNNER))
        yield f"Keras `{call}`", _in_turn({"TensorFlow 1.15": theirs, "ours": ours})


def storage() -> Rows:
    """Loading beside `pickle.load`, which checks nothing."""
    for work, program, side in [
        ("10,000 trajectories", "load_trajectories.py", "ours"),
        ("A 14 MB replay buffer", "load_pickle.py", "ours"),
        ("The same, trusted", "load_pickle.py", "trusted"),
    ]:
        theirs, ours = (_self_timed([sys.executable], program, each) for each in ("peer", side))
        yield work, _in_turn({"`pickle.load`": theirs, "ours": ours})


GROUPS = [
    *[deepq, deepq_pong, sac, ppo2, ppo2_pong, ppo1, startup, keras],
    *[small, heavy, advantage, storage, dqn, images, es, threads, ars, mpi],
]
