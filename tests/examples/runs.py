"""Runs the examples on tiny budgets, and reads what they leave."""

import importlib
import json

import numpy as np
import pytest
from harness.launch import launch
from tensorboard.backend.event_processing.event_file_loader import RawEventFileLoader

from tests.support import ROOT
from tf_util.core.backend import tf

TINY = {
    "dqn": """--total_steps=600 --checkpoint_every=100 --log_every=100 --learning_starts=100
        --train_every=20 --gradient_steps=2 --batch_size=8 --hidden=8 --buffer_size=250
        --target_every=70 --exploration_steps=200 --select_every=150 --select_episodes=2
        --eval_episodes=3 --noxla""".split(),
    "es": """--total_steps=1200 --checkpoint_every=200 --log_every=200 --population=4 --hidden=4
        --starts=2 --start_steps=200 --eval_episodes=3""".split(),
}
each_example = pytest.mark.parametrize("example", TINY)


def command(example, logdir, *flags):
    """Returns the arguments for Python that start an example as a script."""
    return [ROOT / "examples" / f"{example}.py", *TINY[example], f"--logdir={logdir}", *flags]


def start(example, logdir, *flags):
    """Runs an example in this process, which spares loading TensorFlow. Returns its status."""
    module = importlib.import_module(example)
    try:
        return launch(module.main, module.FLAGS, module.check, command(example, logdir, *flags)[1:])
    except SystemExit as exit:
        return exit.code


def train(example, logdir, *flags):
    """Runs an example to its end, and returns its result."""
    assert start(example, logdir, *flags) == 0
    return result(logdir)


def result(logdir):
    return json.loads((logdir / "result.json").read_text())


def weights(logdir):
    with np.load(logdir / "checkpoint.npz") as arrays:
        return {name: arrays[name].tolist() for name in arrays if name.startswith("variables/")}


def curves(logdir):
    """Returns every logged scalar as `(tag, step, value)`, with none purged by a reader."""
    events = [
        tf.Event.FromString(record)
        for path in sorted(logdir.glob("events.*"))
        for record in RawEventFileLoader(str(path)).Load()
    ]
    return [
        (value.tag, event.step, value.simple_value)
        for event in events
        for value in event.summary.value
        if value.HasField("simple_value")
    ]


def snapshot(logdir):
    return {path.name: path.read_bytes() for path in logdir.iterdir()}
