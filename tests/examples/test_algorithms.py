"""The parts of the examples that have an answer in the maths."""

from types import SimpleNamespace

import dqn
import es
import gymnasium
import numpy as np
import pytest
from harness.environments import Task
from harness.episodes import Purpose, VectorEnvironment
from harness.spaces import Space

import tf_util as U


def test_n_step_targets_stop_at_an_ending_and_bootstrap_at_a_time_limit():
    replay = dqn.ReplayBuffer(7, Space(gymnasium.spaces.Discrete(99), ""), n_step=3, discount=0.5)
    # Step t pays 1 and leads to t + 50. Step 0 is overwritten, 2 terminates and 6 is cut off.
    for t in range(8):
        replay.add(t, 0, t + 50, 1.0, t == 2, t == 6)
    batch = replay.sample(np.random.default_rng(0), (200,))
    assert set(zip(batch.observation, batch.reward, batch.discount, batch.next_observation)) == {
        (1, 1.5, 0, 52),
        (2, 1, 0, 52),
        (3, 1.75, 0.125, 55),
        (4, 1.75, 0.125, 56),
        (5, 1.5, 0.25, 56),
        (6, 1, 0.5, 56),
        (7, 1, 0.5, 57),
    }


@pytest.mark.parametrize("double_q, loss", [(True, 0.5 * 0.5**2), (False, 3.0 - 0.5)])
def test_the_loss(sess, double_q, loss):
    config = dqn.FLAGS.parse(["--hidden=", "--noxla", f"--double_q={double_q}"])
    agent = dqn.Agent(config, Task("CartPole-v1", "auto", 1))
    U.initialize()
    U.SetFromFlat(U.scope_vars("online", True))([0] * 8 + [2, 1])
    U.SetFromFlat(U.scope_vars("target", True))([0] * 8 + [1, 6])
    state = np.zeros((1, 1, 4))
    # Q is 1, and the target is 1 + 0.5 * 1 at the online network's choice, or 1 + 0.5 * 6.
    assert agent.learn(state, [[1]], [[1.0]], [[0.5]], state, 0.0)[0].tolist() == [loss]


def test_centred_ranks():
    assert es.centred_ranks(np.array([9, -1, 3, 3, 100])).tolist() == [
        0.25,
        -0.5,
        -1 / 8,
        -1 / 8,
        0.5,
    ]


def test_the_gradient_estimate_points_uphill():
    slope, noise = np.array([3.0, -4.0]), np.random.default_rng(0).standard_normal((5000, 2))
    gradient = es.estimate_gradient(np.stack([noise @ slope, -noise @ slope], 1), noise, 0.1)
    assert gradient / np.linalg.norm(gradient) == pytest.approx([0.6, -0.8], abs=0.02)


def test_the_normalizer_matches_numpy_over_several_batches(sess):
    data = np.random.default_rng(0).normal([100, -5], [3, 0.1], (50, 2)).astype(np.float32)
    normalizer = es.Normalizer(2, clip=10)
    U.initialize()
    for batch in np.split(data, [1, 20]):
        normalizer.update(U.eval(normalizer.sums(batch)))
    expected = (data - data.mean(0, float)) / data.std(0, float)
    assert U.eval(normalizer(data)) == pytest.approx(expected, abs=1e-4)


def test_each_member_acts_as_the_policy_would_with_its_weights(sess):
    task = Task("Pendulum-v1", "auto", 1)
    policy = es.Policy(SimpleNamespace(hidden=[3], observation_clip=5, momentum=0.5), task)
    population = es.Population(policy, task, 4)
    U.initialize()
    rng = np.random.default_rng(0)
    members, observations = rng.normal(size=(4, 16)), rng.normal(size=(4, 3))
    population.load(members)
    for member, observation, action in zip(members, observations, population.act(observations)):
        U.SetFromFlat(policy.weights)(member)
        assert U.eval(policy.action, {policy.observation: [observation]})[0] == pytest.approx(
            action, abs=1e-5
        )


@pytest.mark.parametrize("native", [True, False])
def test_only_each_copys_first_episode_counts(native):
    envs = VectorEnvironment(Task("CartPole-v1", "auto", 1), 8, native)
    rng = np.random.default_rng(0)
    episodes = envs.play(lambda x: rng.integers(2, size=8), np.arange(8), keep_observations=True)
    assert len(set(episodes.returns)) > 1
    assert episodes.returns.sum() == episodes.steps == len(episodes.observations)
    assert np.abs(episodes.observations[:, 2]).max() < 0.21, "the pole had not yet fallen"


def test_no_two_purposes_share_an_episode():
    seeds = [set(purpose.seeds(np.random.default_rng(0), 1000)) for purpose in Purpose]
    assert len(set.union(*seeds)) == sum(map(len, seeds))
