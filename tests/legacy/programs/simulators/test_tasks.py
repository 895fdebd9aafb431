import json
import pickle
from pathlib import Path

import episodes
import gym
import numpy as np
import pytest

from tf_util.legacy.shims.gym import ids

FIXTURE = Path(__file__).parents[3] / "fixtures/others/gym-0.15.7-episodes.json"


@pytest.mark.parametrize("env_id", episodes.IDS)
def test_a_task_equals_that_of_gym_0_15_7_step_for_step(env_id):
    old, played = json.loads(FIXTURE.read_text())[env_id], episodes.play(env_id)
    assert played["spec"] == old["spec"]
    np.testing.assert_allclose(np.hstack(played["rows"]), np.hstack(old["rows"]), atol=1e-5, rtol=0)


def test_check_knows_just_the_ids_that_can_be_made():
    specs = list(gym.envs.registry.all())
    assert {spec.id for spec in specs} == {*ids.families(), *ids.older()}
    for spec in specs:
        assert "NotInstalled" not in spec.entry_point
        assert f"gym.envs.{ids.families()[spec.successor or spec.id]}" in spec.entry_point


def test_a_program_can_patch_the_module_of_a_task(monkeypatch):
    from gym.envs.classic_control import pendulum

    monkeypatch.setattr(pendulum.PendulumEnv, "_get_obs", lambda self: "patched")
    assert gym.make("Pendulum-v0").reset() == "patched"


def test_a_task_that_gym_0_22_pickled_stays_that_task():
    from gym.envs.v0_22.classic_control.pendulum import PendulumEnv

    stored = pickle.dumps(PendulumEnv(), protocol=2).replace(b".v0_22", b"")
    assert type(pickle.loads(stored)) is PendulumEnv
    from_gym_0_21 = gym.make("Pendulum-v0").unwrapped
    from_gym_0_21.spec = gym.spec("Pendulum-v1")
    assert type(pickle.loads(pickle.dumps(from_gym_0_21))) is PendulumEnv


def test_the_box2d_tasks_of_gym_0_22():
    assert gym.make("LunarLander-v2", continuous=True).action_space.shape == (2,)
    assert gym.make("CarRacing-v1", verbose=0).reset(seed=0).shape == (96, 96, 3)


@pytest.mark.parametrize(
    ("env_id", "frames", "sticky", "limit"),
    [
        ("Pong-v0", {2, 3, 4}, 0.25, 10_000),
        ("PongDeterministic-v3", {4}, 0, 100_000),
        ("Pong-ramNoFrameskip-v0", {1}, 0.25, 400_000),
    ],
)
def test_atari_ids(env_id, frames, sticky, limit):
    env = gym.make(env_id)
    env.seed(0)
    env.reset()
    counts = [(env.step(0), env.ale.getEpisodeFrameNumber())[1] for _ in range(30)]
    assert set(np.diff(counts)) == frames
    assert env.ale.getFloat(b"repeat_action_probability") == sticky
    assert env.spec.max_episode_steps == limit


def test_the_atari_emulator(tmp_path):
    import atari_py

    env = gym.make("BreakoutNoFrameskip-v4").unwrapped
    env.reset()
    state = env.clone_full_state()
    frames = [env.step(1)[0] for _ in range(20)]
    env.restore_full_state(state)
    assert np.array_equal([env.step(1)[0] for _ in range(20)], frames)
    assert env.step(0)[3] == {"ale.lives": 5}
    assert (env.ale.getScreenDims(), env.ale.getScreen().shape) == ((160, 210), (33600,))
    gray = np.zeros((210, 160, 1), np.uint8)
    assert env.ale.getScreenGrayscale(gray) is gray and gray.any()
    assert pickle.loads(pickle.dumps(env)).game == "breakout"
    assert "pong" in atari_py.list_games()
    with pytest.raises(FileNotFoundError, match="There is no ROM"):
        atari_py.ALEInterface().loadROM(bytes(tmp_path / "pong.bin"))
