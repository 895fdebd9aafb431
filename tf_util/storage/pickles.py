"""Reading pickle and joblib files without running code from them."""

from __future__ import annotations

import pickle
from types import ModuleType
from typing import Any

from tf_util.storage import files, limits
from tf_util.storage.files import PathLike
from tf_util.storage.unpicklers import SafeUnpickler, TrustingUnpickler


def get_pickle_module() -> ModuleType:
    """Returns the standard `pickle` module. Its `load` can run code; `load_pickle` does not."""
    return pickle


def load_pickle(path: PathLike, trusted: bool = False) -> Any:
    """Loads a pickle or joblib file, admitting only arrays, plain data and tf_util's own classes.

    Plain data is None, booleans, numbers, text, bytes, tuples, lists, sets, dictionaries,
    `OrderedDict` and `deque`. Files of any pickle protocol and NumPy version load, compressed by
    joblib or not, and tensor2tensor's trajectory classes become ours.

    Args:
        path: A local path, in which `~` is expanded, or a `tf.io.gfile` URL.
        trusted: Admit any object and lift the limits of size and nesting. The file can then run
            any code.

    Raises:
        StorageError: The file is missing (also a `FileNotFoundError`), cut or damaged (also an
            `EOFError`), or holds something that is not admitted, which the message names.

    >>> import pickle
    >>> with U.atomic_write("state.pkl") as file:
    ...     pickle.dump({"step": 7, "mean": np.zeros(2)}, file)
    >>> U.load_pickle("state.pkl")
    {'step': 7, 'mean': array([0., 0.])}
    """
    path = files.as_path(path)
    data = files.read_bytes(path)
    with files.parsing(path, "a pickle"):
        return unpickle(data, trusted)


def unpickle(data: bytes, trusted: bool) -> Any:
    """Returns the value in the content of a pickle or joblib file."""
    unpickler = TrustingUnpickler if trusted else SafeUnpickler
    return unpickler(limits.decompress(data, trusted)).load()
