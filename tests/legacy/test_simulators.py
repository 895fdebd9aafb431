"""Runs the tests in programs/simulators, and gym's tests without gym 0.15.7."""

import signal

import pytest

from tests.legacy.runner import PROGRAMS, needs_extra, run_source, tf_util
from tf_util.legacy.shims.gym import ids

pytestmark = needs_extra

PYTEST = ["-q", "-c", "/dev/null", "--noconftest", "-p", "no:cacheprovider"]
# Pinned releases are looked for below `sys.prefix`.
WITHOUT_PARTS = """
import sys
sys.prefix = "."
import gym
"""


@pytest.fixture(autouse=True)
def no_display(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")


@pytest.mark.skipif(
    not all(part.is_installed() for part in (ids.ATARI, ids.BOX2D, ids.MUJOCO)),
    reason="needs `tf-util install --all`",
)
def test_simulators():
    assert " passed" in tf_util("run", "-m", "pytest", *PYTEST, PROGRAMS / "simulators").stdout


def test_without_the_parts(tmp_path):
    source = f"""
import pytest
gym.make("Pendulum-v0")
for env_id in ("NChain-v0", "Pong-v0", "Hopper-v2"):
    with pytest.raises(ImportError, match=" needs .* Run `tf-util install --part"):
        gym.make(env_id)
with pytest.raises(gym.error.DependencyNotInstalled, match="--part mujoco`.$"):
    import gym.envs.mujoco
with pytest.raises(ImportError, match="tf-util install --part tasks"):
    from gym.envs.classic_control import rendering
sys.exit(pytest.main({[*PYTEST, str(PROGRAMS / "old_api/test_gym.py")]}))
"""
    result = run_source(tmp_path, WITHOUT_PARTS + source)
    assert " passed" in result.stdout
    assert "For the old task, run `tf-util install --part tasks`" in result.stderr


def test_rendering_leaves_sigterm_fatal(tmp_path):
    source = """
        import os, signal, time, gym
        env = gym.make("Pendulum-v1")
        env.reset()
        env.render()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(5)
    """
    assert run_source(tmp_path, source, check=False).returncode == -signal.SIGTERM
