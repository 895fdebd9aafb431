import pickle

import gym
import numpy as np
import pytest


def test_an_older_id_runs_with_one_notice_of_what_differs(capfd):
    assert "Acrobot-v0" in gym.envs.registry.env_specs.copy()
    for _ in range(2):
        env = gym.make("Acrobot-v0")
        env.reset()
        observation, reward, done, _ = env.step(0)
    assert (observation.shape, reward, done) == ((6,), -1, False)
    assert env.spec.timestep_limit == 500
    notice = "Acrobot-v0 is retired; using Acrobot-v1 in its place. It showed 4 numbers"
    assert capfd.readouterr().err.count(notice) == 1


def test_a_removed_id_says_so():
    with pytest.raises(gym.error.Error, match="Go9x9-v0: gym dropped it"):
        gym.make("Go9x9-v0")


def test_tags_can_be_set():
    limit = "wrapper_config.TimeLimit.max_episode_steps"
    spec = gym.make("Pendulum-v0").spec
    assert spec.tags == {limit: 200}
    spec.tags["vnc"] = True
    spec.tags.update(atari=False)
    assert spec.tags == {limit: 200, "vnc": True, "atari": False}
    spec.tags = {limit: 5}
    assert (spec.tags, spec.max_episode_steps) == ({limit: 5}, 5)


def test_benchmarks():
    pong = gym.benchmark_spec("Atari40M").tasks[3]
    assert (pong.env_id, pong.max_timesteps) == ("PongNoFrameskip-v4", 4e7)


def test_the_calls_of_gym_0_22():
    for env_id in ("CartPole-v1", "Pendulum-v0", "Pendulum-v1", "FrozenLake-v1", "Taxi-v3"):
        env = gym.make(env_id)
        first, _ = env.reset(seed=3, return_info=True)
        env.seed(3)
        assert np.array_equal(env.reset(), first)
    assert env.initial_state_distrib.sum() == pytest.approx(1)
    assert gym.make("Blackjack-v0", sab=True).sab
    env = pickle.loads(pickle.dumps(gym.make("Pendulum-v1")))
    env.reset()
    env.unwrapped.state = np.array([1.0, 7.9])
    env.step([2.0])
    assert env.state[0] == pytest.approx(1 + 8 * 0.05)  # v1 clips the speed first.


@pytest.mark.parametrize("ranges", [[[-1, 1], [0, 2]], [[1, 5], [1, 3]], [[2, 3], [0, 0]]])
def test_ranges_are_not_read_as_counts(ranges):
    space = gym.spaces.MultiDiscrete(ranges)
    space.seed(0)
    samples = np.array([space.sample() for _ in range(100)])
    assert np.transpose([samples.min(0), samples.max(0)]).tolist() == ranges
    assert all(map(space.contains, samples))
    assert not space.contains(space.low - 1) and not space.contains(space.high + 1)
    assert space == gym.spaces.MultiDiscrete(ranges) != gym.spaces.MultiDiscrete(space.nvec)


def test_pairs_that_could_be_ranges_or_counts(capfd):
    with pytest.raises(ValueError, match=r"add dtype=np\.int64"):
        gym.spaces.MultiDiscrete([[2, 3], [4, 5]])
    assert gym.spaces.MultiDiscrete([[2, 3], [4, 5]], dtype=np.int64).shape == (2, 2)
    assert gym.spaces.MultiDiscrete([[3, 2], [4, 5]]).shape == (2, 2)
    assert gym.spaces.MultiDiscrete(np.array([[2, 3], [4, 5]])).shape == (2, 2)
    assert "it is read as counts" in capfd.readouterr().err


def test_a_seed_gives_the_episode_of_gym_0_15():
    env = gym.make("CartPole-v0")
    assert env.seed(0) == [0]
    assert env.reset() == pytest.approx([-0.04456399, 0.04653909, 0.01326909, -0.02099827])


@pytest.mark.parametrize("env_id", ["Acrobot-v1", "MountainCar-v0", "FrozenLake-v0", "Taxi-v2"])
def test_monitor(env_id, tmp_path):
    env = gym.wrappers.Monitor(gym.make(env_id), str(tmp_path), video_callable=False)
    env.reset()
    total, done = 0, False
    while not done:
        _, reward, done, _ = env.step(env.action_space.sample())
        total += reward
    env.close()
    assert gym.wrappers.monitor.load_results(str(tmp_path))["episode_rewards"] == [total]


class Counter(gym.Env):
    action_space = gym.spaces.Discrete(2)
    observation_space = gym.spaces.Box(0, 9, 1)

    def _reset(self):
        self.count = 0
        return np.zeros(1)

    def _step(self, action):
        self.count += 1
        return np.array([self.count]), 1.0, False, {}


class Doubled(gym.ObservationWrapper):
    def _observation(self, observation):
        return 2 * observation


def test_underscored_methods_and_old_registration():
    gym.envs.register("Counter-v0", entry_point=Counter, timestep_limit=2)
    env = Doubled(gym.make("Counter-v0"))
    env.reset()
    steps = [env.step(0) for _ in range(2)]
    assert [(step[0][0], step[2]) for step in steps] == [(2, False), (4, True)]


def test_old_wrappers():
    env = gym.wrappers.SkipWrapper(2)(Counter())
    env.reset()
    assert env.step(0)[1] == 3
    env.observation_space = gym.spaces.Dict(a=gym.spaces.Box(0, 1, 2), b=gym.spaces.Box(0, 1, 1))
    flat = gym.wrappers.FlattenDictWrapper(env, ["b", "a"])
    assert flat.observation({"a": [1, 2], "b": [3]}).tolist() == [3, 1, 2]


def test_old_spaces():
    from gym.spaces import prng

    box = gym.spaces.Box(-1.0, 1.0, (2,))
    assert box.contains(np.zeros(2, np.float64))
    box.shape = (1, 2)
    assert box.shape == (1, 2)
    assert gym.spaces.MultiDiscrete([[0, 4], [0, 1]]).nvec.tolist() == [5, 2]
    draws = []
    for _ in range(2):
        prng.seed(3)
        draws.append([gym.spaces.Discrete(1000).sample() for _ in range(3)])
    assert draws[0] == draws[1]


def test_tabular_tasks():
    from gym.envs.toy_text import discrete

    assert gym.make("FrozenLake-v0").env.nS == 16
    env = discrete.DiscreteEnv(2, 1, {0: {0: [(1.0, 1, 5.0, True)]}}, [1, 0])
    assert (env.reset(), env.step(0)[:3]) == (0, (1, 5.0, True))


def test_the_logger():
    gym.logger.MIN_LEVEL = 40
    assert gym.logger.min_level == 40


def test_a_name_that_is_gone_names_the_alternative():
    with pytest.raises(AttributeError, match="scoreboard has closed"):
        gym.upload("folder")
