"""Stops, kills, full disks and second runs lose nothing."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time

import pytest
from harness.checkpoints import read_checkpoint
from harness.run_folder import RunFolder

from tests.examples.runs import command, curves, each_example, snapshot, start, train, weights
from tests.storage.samples import FIXTURES
from tests.support import run


def saved_step(logdir):
    path = logdir / "checkpoint.npz"
    return read_checkpoint(path)["run"]["steps"] if path.exists() else 0


def signal_after_a_save(arguments, logdir, number, delay=0.0):
    """Starts an example, and signals it a moment after it has saved. Returns its exit status."""
    before = saved_step(logdir)
    with subprocess.Popen([sys.executable, *map(str, arguments)]) as process:
        while saved_step(logdir) == before and process.poll() is None:
            time.sleep(0.01)
        time.sleep(delay)
        process.send_signal(number)
    return process.returncode


def assert_same_as_unbroken(example, folder, *flags):
    """Finishes the run in `folder / "run"`, and compares it with one that never stopped."""
    flags = [*flags, f"--total_steps={saved_step(folder / 'run') + 500}"]
    resumed = train(example, folder / "run", *flags, "--resume")
    whole = train(example, folder / "whole", *flags)
    assert weights(folder / "run") == weights(folder / "whole")
    assert curves(folder / "run") == curves(folder / "whole")
    assert {**resumed, "train_seconds": 0} == {**whole, "train_seconds": 0}


@each_example
@pytest.mark.parametrize("flag", ["--env_api=gym", "--env_api=gymnasium", "--env=FrozenLake-v1"])
def test_a_resumed_run_equals_one_that_never_stopped(example, flag, tmp_path):
    train(example, tmp_path / "run", flag, "--total_steps=330", "--resume")
    assert_same_as_unbroken(example, tmp_path, flag)


@each_example
def test_kills_at_random_moments(example, full, tmp_path):
    # With a save at every turn, most kills land in one.
    flags = ["--total_steps=100000000", "--checkpoint_every=3", "--resume"]
    arguments, rng = command(example, tmp_path / "run", *flags), random.Random(0)
    for _ in range(50 if full else 2):
        before = saved_step(tmp_path / "run")
        status = signal_after_a_save(arguments, tmp_path / "run", signal.SIGKILL, rng.random() / 5)
        assert status == -signal.SIGKILL and saved_step(tmp_path / "run") > before
    assert_same_as_unbroken(example, tmp_path, "--checkpoint_every=1000")


@each_example
def test_ctrl_c_saves(example, tmp_path, capfd):
    arguments = command(example, tmp_path / "run", "--total_steps=100000000")
    assert signal_after_a_save(arguments, tmp_path / "run", signal.SIGINT) == 130
    errors = capfd.readouterr().err
    assert f"saved at step {saved_step(tmp_path / 'run'):,}" in errors and "Traceback" not in errors
    assert_same_as_unbroken(example, tmp_path)


@each_example
def test_a_full_disk(example, tmp_path, capfd):
    train(example, tmp_path / "run")
    before = weights(tmp_path / "run")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, limits[1]))
    try:
        capfd.readouterr()
        status = start(example, tmp_path / "run", "--resume", "--total_steps=3000")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    line = capfd.readouterr().err.splitlines()[-1]
    assert status == 1 and line.startswith("error: ") and str(tmp_path / "run") in line
    assert weights(tmp_path / "run") == before
    assert_same_as_unbroken(example, tmp_path)


def test_a_read_only_folder(tmp_path):
    train("es", tmp_path)
    before = snapshot(tmp_path)
    # Permissions do not bind root, unless it is in a user namespace that gives it no identity.
    unprivileged = ["unshare", "-U"] if os.geteuid() == 0 else []
    if unprivileged and run([*unprivileged, "true"], check=False).returncode:
        pytest.skip("root can write anywhere")
    arguments = command("es", tmp_path, "--resume", "--total_steps=3000")
    tmp_path.chmod(0o555)
    try:
        done = run([*unprivileged, sys.executable, *arguments], check=False)
    finally:
        tmp_path.chmod(0o755)
    line = done.stderr.splitlines()[-1]
    assert done.returncode == 1 and line.startswith("error: ") and str(tmp_path) in line
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    "example, flags, message",
    [
        ("es", [], "already holds a run"),
        ("es", ["--resume", "--sigma=1"], "has --sigma=0.2"),
        ("dqn", ["--resume"], "holds a run of es.py"),
    ],
)
def test_a_run_is_never_overwritten(example, flags, message, tmp_path, capfd):
    train("es", tmp_path)
    before = snapshot(tmp_path)
    assert start(example, tmp_path, *flags) == 1
    assert message in capfd.readouterr().err
    assert snapshot(tmp_path) == before


def test_a_second_run_at_the_same_time(tmp_path, capfd):
    with RunFolder(tmp_path, "es").locked():
        assert start("es", tmp_path, "--resume") == 1
    assert "another run is using" in capfd.readouterr().err


@pytest.mark.parametrize("name", ["checkpoint.npz", "run.json"])
def test_a_damaged_file_is_named_and_left(name, tmp_path, capfd):
    train("es", tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-30])
    before = snapshot(tmp_path)
    assert start("es", tmp_path, "--resume") == 1
    assert str(tmp_path / name) in capfd.readouterr().err
    assert snapshot(tmp_path) == before


@each_example
def test_stored_runs_of_every_version_resume(example, tmp_path):
    folders = sorted(FIXTURES.glob(f"*/{example}-run-v*"))
    assert len(folders) >= 2
    for index, folder in enumerate(folders):
        logdir = tmp_path / str(index)
        shutil.copytree(folder, logdir)
        stored = json.loads((logdir / "result.json").read_text())
        assert train(example, logdir, "--eval_only")["eval_returns"] == stored["eval_returns"]
        assert train(example, logdir, "--resume", "--total_steps=2000")["env_steps"] >= 2000
