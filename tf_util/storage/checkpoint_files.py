"""Finding, opening and replacing the files of a `tf.train.Saver` checkpoint.

A checkpoint is `PREFIX.index` and the data files that it describes, `PREFIX.data-I-of-N`. No one
rename replaces both, but the names of the data files depend on N. So `publish` first switches the
index to a bridge: the new values under an N that is not in use. That frees the usual names, and a
second switch ends on them. At every moment any reader, a plain Saver too, finds a whole checkpoint.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import tempfile
from typing import Iterator

from tf_util.core.backend import tf
from tf_util.storage import files
from tf_util.storage.atomic import atomic_write

_INDEX = ".index"
_DATA = re.compile(r"\.data-\d{5}-of-\d{5}")
_PART = re.compile(rf"(\.index|\.meta|{_DATA.pattern})$")
_STATE_FILE = "checkpoint"


def find_checkpoint(path: str) -> str | None:
    """Returns the prefix that a path means: itself, one of its files, or a folder's latest."""
    if not path:
        return None
    candidates = [path, _PART.sub("", path)]
    if files.is_folder(path) and not files.is_file(path + _INDEX):
        candidates = []
        for latest in _listed_checkpoints(path)[-1:]:
            # A folder that was copied or moved may still list its checkpoints at the old place.
            candidates = [os.path.join(path, os.path.basename(latest)), latest]
        candidates.append(os.path.join(path, ""))
    return next((prefix for prefix in candidates if files.is_file(prefix + _INDEX)), None)


@contextlib.contextmanager
def readable_prefix(prefix: str) -> Iterator[str]:
    """Yields a prefix for the same files that TensorFlow will not mistake for a pattern."""
    if files.is_url(prefix) or not re.search(r"[][*?]", prefix):
        yield prefix
        return
    with tempfile.TemporaryDirectory() as folder:
        alias = os.path.join(folder, "checkpoint")
        for suffix in [_INDEX, *_data_suffixes(prefix)]:
            os.symlink(os.path.abspath(prefix + suffix), alias + suffix)
        yield alias


def publish(staged: str, prefix: str) -> None:
    """Moves the checkpoint at `staged`, which is on the same file system, to `prefix`."""
    new, old = _data_suffixes(staged), _data_suffixes(prefix)
    for suffix in [_INDEX, *new]:
        files.sync(staged + suffix)
    if set(new) & set(old):
        _move(_make_bridge(staged, taken=old), prefix)
    _move(staged, prefix)
    files.replace(staged + ".meta", prefix + ".meta")
    for suffix in set(_data_suffixes(prefix)) - set(new):
        files.remove(prefix + suffix)


def record_latest(prefix: str, dropped: list[str]) -> None:
    """Names `prefix` as the latest in its folder's state file, then deletes those `dropped`."""
    folder = os.path.dirname(prefix)
    unlisted = {_entry(folder, path) for path in [prefix, *dropped]}
    earlier = [path for path in _listed_checkpoints(folder) if files.is_file(path + _INDEX)]
    entries = [_entry(folder, path) for path in earlier if _entry(folder, path) not in unlisted]
    latest = _entry(folder, prefix)
    # With an absolute folder, TensorFlow takes the entries as they are.
    state = tf.train.generate_checkpoint_state_proto(os.sep, latest, [*entries, latest])
    with atomic_write(os.path.join(folder, _STATE_FILE)) as file:
        file.write(str(state).encode())
    for path in dropped:
        for suffix in [_INDEX, ".meta", *_data_suffixes(path)]:
            files.remove(path + suffix)


def _entry(folder: str, prefix: str) -> str:
    """Returns a prefix as the state file lists it: by name, so that the folder can move."""
    parent, name = os.path.split(prefix)
    if files.is_url(prefix):
        return name if name and parent == folder else prefix
    parent = os.path.abspath(parent)
    return name if name and parent == os.path.abspath(folder) else os.path.join(parent, name)


def _listed_checkpoints(folder: str) -> list[str]:
    """Returns the prefixes in a folder's state file, the latest last."""
    if not files.is_file(os.path.join(folder, _STATE_FILE)):
        return []
    try:
        state = tf.train.get_checkpoint_state(folder or os.curdir)
    except ValueError:  # The file is empty, or is not text.
        return []
    if state is None:
        return []
    latest = state.model_checkpoint_path
    return [path for path in state.all_model_checkpoint_paths if path != latest] + [latest]


def _data_suffixes(prefix: str) -> list[str]:
    folder, name = os.path.split(prefix)
    suffixes = (found[len(name) :] for found in files.list_folder(folder) if found.startswith(name))
    return sorted(filter(_DATA.fullmatch, suffixes))


def _move(source: str, prefix: str) -> None:
    """Moves the data, then the index, whose arrival is the switch to the new checkpoint."""
    for suffixes in (_data_suffixes(source), [_INDEX]):
        for suffix in suffixes:
            files.replace(source + suffix, prefix + suffix)
        files.sync(os.path.dirname(prefix))


def _make_bridge(staged: str, taken: list[str]) -> str:
    """Returns a twin of the staged checkpoint, padded with shards until its names are not taken."""
    folder, shards = os.path.dirname(staged), _data_suffixes(staged)
    counts = {int(suffix[-5:]) for suffix in taken}
    count = next(count for count in itertools.count(len(shards) + 1) if count not in counts)
    twin, bridge = os.path.join(folder, "twin"), os.path.join(folder, "bridge")
    for suffix in [_INDEX, *shards]:
        try:
            os.link(staged + suffix, twin + suffix)
        except OSError:
            tf.io.gfile.copy(staged + suffix, twin + suffix)
    pads = [os.path.join(folder, f"pad{index}") for index in range(count - len(shards))]
    with tf.Graph().as_default():
        saves = [
            tf.raw_ops.SaveV2(
                prefix=pad, tensor_names=[f"tf_util/pad{index}"], shape_and_slices=[""], tensors=[0]
            )
            for index, pad in enumerate(pads)
        ]
        with tf.control_dependencies(saves):
            merge = tf.raw_ops.MergeV2Checkpoints(
                checkpoint_prefixes=[twin, *pads], destination_prefix=bridge, delete_old_dirs=False
            )
        with helper_session() as sess:
            sess.run(merge)
    for suffix in [_INDEX, *_data_suffixes(bridge)]:
        files.sync(bridge + suffix)
    return bridge


def helper_session() -> tf.Session:
    """Returns a session on the default graph that only moves data, and so takes no GPU."""
    config = tf.ConfigProto(
        device_count={"GPU": 0}, inter_op_parallelism_threads=1, intra_op_parallelism_threads=1
    )
    return tf.Session(config=config)
