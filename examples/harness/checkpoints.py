"""The checkpoint file: one `.npz` archive, which has checksums and needs no pickle.

A checkpoint is a dictionary of parts, each a dictionary. An array is stored as `part/key`, and
all other values together as one JSON text.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Dict

import numpy as np

import tf_util as U
from harness.errors import RunError

Checkpoint = Dict[str, Dict[str, Any]]

_PLAIN_VALUES = "values.json"


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    """Replaces the file at `path`, or leaves it whole if that fails."""
    arrays: dict[str, Any] = {}
    plain: Checkpoint = {part: {} for part in checkpoint}
    for part, state in checkpoint.items():
        for key, value in state.items():
            if isinstance(value, (np.ndarray, np.generic)):
                arrays[f"{part}/{key}"] = value
            else:
                plain[part][key] = value
    arrays[_PLAIN_VALUES] = np.array(json.dumps(plain).encode())
    with U.atomic_write(path) as file:
        np.savez(file, **arrays)


def read_checkpoint(path: Path) -> Checkpoint:
    """Reads a whole checkpoint."""
    with open(path, "rb") as file:
        try:
            arrays = dict(np.load(file, allow_pickle=False))
            checkpoint = json.loads(arrays.pop(_PLAIN_VALUES).item())
            for name, array in arrays.items():
                part, key = name.split("/", 1)
                checkpoint[part][key] = array
        except Exception as error:  # zipfile, NumPy and json each have several kinds of their own.
            raise RunError(
                f"{path} is damaged or is not a checkpoint; restore it from a copy, "
                "or delete it to start the run again"
            ) from error
    return checkpoint
