"""The names of policy files: `model-`, the epoch in at least six digits, then `.pkl`."""

from __future__ import annotations

import os
import re

from tf_util.errors import ArgumentError
from tf_util.storage import files
from tf_util.storage.counts import check_count
from tf_util.storage.files import PathLike

_NAME = re.compile(r"model-([0-9]{1,255})\.pkl")
_DIGITS = 6


def get_policy_model_files(output_dir: PathLike) -> list[str]:
    """Returns the paths of a folder's policy files, the highest epoch first.

    A folder that does not exist has none.

    >>> for epoch in (9, 1_000_000, 10):
    ...     with U.atomic_write(U.get_policy_model_file_from_epoch("run", epoch)) as file:
    ...         U.get_pickle_module().dump({"epoch": epoch}, file)
    >>> U.get_policy_model_files("run")
    ['run/model-1000000.pkl', 'run/model-000010.pkl', 'run/model-000009.pkl']
    """
    folder = files.as_path(output_dir)
    matches = filter(None, map(_NAME.fullmatch, files.list_folder(folder)))
    found = [(int(match[1]), match[0]) for match in matches if len(match[1]) >= _DIGITS]
    return [os.path.join(folder, name) for _, name in sorted(found, reverse=True)]


def get_policy_model_file_from_epoch(output_dir: PathLike, epoch: int) -> str:
    """Returns the path of an epoch's policy file, whether or not it exists."""
    name = f"model-{check_count('epoch', epoch):0{_DIGITS}d}.pkl"
    return os.path.join(files.as_path(output_dir), name)


def get_epoch_from_policy_model_file(policy_model_file: PathLike) -> int:
    """Returns the epoch in the name of a policy file.

    >>> U.get_epoch_from_policy_model_file("run/model-000042.pkl")
    42
    """
    path = files.as_path(policy_model_file)
    match = _NAME.fullmatch(os.path.basename(path))
    if match is None:
        raise ArgumentError(f"policy_model_file must be named like model-000042.pkl, not {path!r}.")
    return int(match[1])
