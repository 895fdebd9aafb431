import shutil

import numpy as np
import pytest

import tf_util as U
from tf_util.core.backend import tf


@pytest.fixture
def pair(sess):
    pair = [tf.get_variable(name, initializer=1) for name in "ab"]
    U.initialize()
    return pair


def test_a_plain_saver_finds_and_restores_it(sess, pair, tmp_path):
    for value in (2, 3):
        U.set_value(pair[0], value)
        U.save_state(tmp_path / "m")
    U.set_value(pair[0], 0)
    tf.train.Saver().restore(sess, tf.train.latest_checkpoint(str(tmp_path)))
    assert sess.run(pair) == [3, 1]
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "checkpoint",
        "m.data-00000-of-00001",
        "m.index",
        "m.meta",
    ]


@pytest.mark.parametrize("kind", ["sess", "var_list", "saver"])
@pytest.mark.parametrize("by_keyword", [False, True])
def test_the_second_argument_is_told_by_its_type(sess, pair, kind, by_keyword, tmp_path):
    option = {"sess": sess, "var_list": pair[:1], "saver": tf.train.Saver(pair[:1])}[kind]
    args, keywords = ([], {kind: option}) if by_keyword else ([option], {})
    assert isinstance(U.save_state(tmp_path / "m", *args, **keywords), tf.train.Saver)
    U.SetFromFlat(pair, tf.int32)([0, 0])
    assert isinstance(U.load_state(tmp_path / "m", *args, **keywords), tf.train.Saver)
    assert sess.run(pair) == [1, 1 if kind == "sess" else 0]


@pytest.mark.parametrize("options", [["text"], [3], [[], []]])
def test_a_wrong_second_argument(pair, options, tmp_path):
    with pytest.raises(TypeError, match="save_state"):
        U.save_state(tmp_path / "m", *options)


def test_no_checkpoint_is_deleted_by_a_later_one(sess, pair, tmp_path):
    for value in range(8):
        U.set_value(pair[0], value)
        U.save_state(tmp_path / f"m{value}")
    for value in range(8):
        U.load_state(tmp_path / f"m{value}")
        assert sess.run(pair[0]) == value


def test_the_callers_saver_keeps_its_own_limit(pair, tmp_path):
    saver = tf.train.Saver(max_to_keep=2)
    for step in range(4):
        U.save_state(tmp_path / f"m{step}", saver)
    assert sorted(path.stem for path in tmp_path.glob("*.index")) == ["m2", "m3"]


def test_a_moved_folder_gives_its_latest(sess, pair, tmp_path):
    for name, value in [("z", 2), ("a", 3)]:
        U.set_value(pair[0], value)
        U.save_state(tmp_path / "old" / name)
    shutil.move(str(tmp_path / "old"), str(tmp_path / "new"))
    U.set_value(pair[0], 0)
    U.load_state(tmp_path / "new")
    assert sess.run(pair[0]) == 3


def test_a_dictionary_renames(sess, pair, tmp_path):
    U.set_value(pair[0], 5)
    U.save_state(tmp_path / "m", {"stored": pair[0]})
    U.load_state(tmp_path / "m", {"stored": pair[1]})
    assert sess.run(pair) == [5, 5]


def test_a_partitioned_variable(sess, tmp_path):
    whole = tf.get_variable("w", [4, 2], partitioner=tf.fixed_size_partitioner(2))
    U.SetFromFlat(list(whole))(np.arange(8))
    U.save_state(tmp_path / "m")
    U.SetFromFlat(list(whole))(np.zeros(8))
    U.load_state(tmp_path / "m")
    assert U.GetFlat(list(whole))().tolist() == list(range(8))
