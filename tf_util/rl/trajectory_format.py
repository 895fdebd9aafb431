"""The bytes of a trajectory file: ours, and those that `pickle.dump` or tensor2tensor wrote."""

from __future__ import annotations

import pickle

from tf_util.rl.regular_pickles import array_sizes, load_regular
from tf_util.rl.trajectory import Trajectory
from tf_util.storage import files
from tf_util.storage.pickles import unpickle
from tf_util.storage.stamps import PROTOCOL, check_stamp, make_stamp

VERSION = 1
_KIND = "trajectory"
# Each new size of array costs a new pattern, so episodes of ever-changing shapes must not.
_MAX_SIZES = 16


def encode_trajectory(trajectory: Trajectory) -> bytes:
    """Returns the content of a trajectory file: a stamp, then a pickle."""
    body = pickle.dumps(trajectory, PROTOCOL)
    return make_stamp(_KIND, VERSION, body) + body


class TrajectoryReader:
    """Reads trajectory files, fast once it has seen one with arrays of the same sizes."""

    def __init__(self, trusted: bool) -> None:
        self._trusted = trusted
        self._sizes: frozenset[int] | None = None

    def read(self, path: str) -> Trajectory:
        """Returns the trajectory in a file."""
        data = files.read_bytes(path)
        with files.parsing(path, "a trajectory"):
            start = check_stamp(data, _KIND, VERSION)
            trajectory = None if self._sizes is None else load_regular(data, start, self._sizes)
            return trajectory or self._read_any(data)

    def _read_any(self, data: bytes) -> Trajectory:
        trajectory = unpickle(data, self._trusted)
        if not isinstance(trajectory, Trajectory):
            raise ValueError(f"it holds a {type(trajectory).__name__}")
        sizes = array_sizes(trajectory).union(self._sizes or ())
        if len(sizes) <= _MAX_SIZES:
            self._sizes = sizes
        return trajectory
