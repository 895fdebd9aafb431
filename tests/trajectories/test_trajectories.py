import pickle

import numpy as np
import pytest

import tf_util as U
from tests.storage.samples import assert_is_the_episode, record_episode


@pytest.fixture
def episode():
    return record_episode(U.BatchTrajectory)


@pytest.fixture
def batch():
    """Two slots that have each taken one step."""
    batch = U.BatchTrajectory(2)
    batch.reset([0, 1], [[0], [10]])
    batch.step([[1], [11]], [5, 6], [7, 8], [False, False], [0, 1])
    return batch


def test_a_time_step():
    step = U.TimeStep.create_time_step(observation=1)
    assert step == (1, False, None, None, None, None)
    assert step.replace(action=2) == (1, False, None, None, 2, None)


def test_rewards_arrive_with_a_step_and_actions_leave_from_it(episode):
    assert_is_the_episode(episode)
    assert (episode.num_time_steps, episode.done, episode.reward) == (4, True, (60, 6))
    assert episode.last_n_observations_np(2).tolist() == [[2, -2], [3, -3]]


def test_an_empty_trajectory():
    empty = U.Trajectory()
    assert (empty.is_active, empty.done, empty.reward, empty.info_np) == (
        False,
        False,
        (0, 0),
        None,
    )
    with pytest.raises(AssertionError, match="add_time_step"):
        empty.change_last_time_step(action=1)


@pytest.mark.parametrize("keep, kept", [(0, []), (1, [3]), (2, [2, 3]), (9, [0, 1, 2, 3])])
def test_truncate(episode, keep, kept):
    assert_is_the_episode(episode.truncate(keep))
    assert [step.observation[0] for step in episode.time_steps] == kept
    assert episode.reward == (0, 0)


def test_pickles_name_the_public_path(batch):
    data = pickle.dumps(batch, 0)
    for name in (b"BatchTrajectory", b"Trajectory", b"TimeStep"):
        assert b"tf_util\n" + name + b"\n" in data


def test_a_done_slot_is_completed_and_needs_a_reset(batch):
    batch.step([[2], [12]], [0, 0], [0, 0], [True, False], [0, 0])
    assert batch.trajectory_lengths.tolist() == [0, 3]
    assert (batch.num_completed_trajectories, batch.num_completed_time_steps) == (1, 3)
    assert batch.num_time_steps == 6
    with pytest.raises(AssertionError, match=r"\[0\].*reset"):
        batch.step([[3], [13]], [0, 0], [0, 0], [False, False], [0, 0])


def test_completing_and_clearing(batch):
    batch.reset([1], [[20]])
    batch.truncate_trajectories([0])
    batch.complete_all_trajectories()
    seen = [t.observations_np.ravel().tolist() for t in batch.completed_trajectories]
    assert seen == [[10, 11], [0, 1], [1], [20]]
    batch.clear_completed_trajectories(3)
    assert batch.completed_trajectories[0].observations_np.tolist() == [[20]]
    batch.reset_batch_trajectories()
    assert batch.num_time_steps == 0


def test_padded_observations(batch):
    batch.reset([1], [[20]])
    padded, lengths = batch.observations_np(boundary=3)
    assert (padded[..., 0].tolist(), lengths.tolist()) == ([[0, 1, 0, 0], [20, 0, 0, 0]], [2, 1])
    assert batch.observations_np(1, 1)[0][..., 0].tolist() == [[1, 0], [20, 0]]


def test_a_reused_buffer_does_not_change_what_was_recorded():
    batch, buffer = U.BatchTrajectory(1), np.zeros((1, 2))
    batch.reset([0], buffer)
    buffer += 1
    assert batch.trajectories[0].observations_np.tolist() == [[0, 0]]


@pytest.mark.parametrize(
    "call, name",
    [
        (lambda b: b.step([[2], [3]], [0, 0], [0, 0], [False, False], [0]), "actions"),
        (lambda b: b.step([[2], [3]], [0, 0], [0, 0], [False, False], [0, 0], [{}, {}]), "infos"),
        (lambda b: b.reset([0, 2], [[0], [0]]), "indices"),
    ],
)
def test_a_bad_call_changes_nothing(batch, call, name):
    before = str(batch)
    with pytest.raises(AssertionError, match=name):
        call(batch)
    assert str(batch) == before
