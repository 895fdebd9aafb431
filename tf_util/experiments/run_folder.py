"""The files of a run, and the lock that keeps a second run out of them.

A checkpoint is a dictionary of parts, each a dictionary, in one `.npz` archive, which has checksums
and needs no pickle. An array is stored as `part/key`, and all other values as one JSON text.
"""

from __future__ import annotations

import contextlib
import json
import math
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping

import filelock
import numpy as np

from tf_util.experiments import migration
from tf_util.experiments.console import RunError
from tf_util.storage.atomic import atomic_write

# Raise this, and add to `migration`, when a folder of older code would no longer resume.
FORMAT_VERSION = 2

Checkpoint = Mapping[str, Mapping[str, Any]]

_PLAIN_VALUES = "values.json"


class FolderInUse(RunError):
    """Another process holds the folder's lock."""


class RunFolder:
    """The folder that `--logdir` names, for a run of the script called `example`."""

    def __init__(self, path: Path, example: str) -> None:
        self.path, self.example = path, example
        self.manifest = path / "run.json"
        self.checkpoint = path / "checkpoint.npz"
        self.result = path / "result.json"

    def holds_run(self) -> bool:
        """Returns whether a run has written here."""
        return any(path.exists() for path in (self.manifest, self.checkpoint, self.result))

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Creates the folder and holds its lock, which the system frees if the process dies."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock_file = self.path / ".lock"
        # filelock can take a folder that it cannot write for one that is locked.
        lock_file.touch()
        try:
            lock = filelock.FileLock(str(lock_file)).acquire(timeout=0)
        except filelock.Timeout:
            raise FolderInUse(
                f"another run is using {self.path}; wait for it, or choose another --logdir"
            ) from None
        with lock:
            yield

    def read_flags(self) -> dict[str, Any]:
        """Returns the flags of the run that is here."""
        try:
            manifest = json.loads(self.manifest.read_bytes())
            version, example, flags = manifest["format"], manifest["example"], {**manifest["flags"]}
        except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
            raise RunError(
                f"{self.manifest} is missing or damaged; restore it, or choose another --logdir"
            ) from error
        if version not in range(1, FORMAT_VERSION + 1):
            raise RunError(
                f"{self.manifest} has format {version}, and this code reads formats up to "
                f"{FORMAT_VERSION}; use the release that wrote it"
            )
        if example != self.example:
            raise RunError(f"{self.path} holds a run of {example}.py; choose another --logdir")
        return migration.upgrade_flags(example, flags) if version == 1 else flags

    def write_flags(self, flags: Mapping[str, Any]) -> None:
        """Writes `run.json`."""
        manifest = {"format": FORMAT_VERSION, "example": self.example, "flags": flags}
        _write_json(self.manifest, manifest)

    def read_result(self) -> dict[str, Any]:
        """Returns what `result.json` holds, or nothing if it is missing or damaged."""
        try:
            return {**json.loads(self.result.read_bytes())}
        except (FileNotFoundError, ValueError, TypeError):
            return {}

    def write_result(self, result: Mapping[str, Any]) -> None:
        """Writes `result.json`, with null for a number that JSON cannot hold."""
        _write_json(self.result, _without_nan(result))

    def write_checkpoint(self, checkpoint: Checkpoint) -> None:
        """Replaces the checkpoint, or leaves it whole if that fails."""
        arrays: dict[str, Any] = {}
        plain: dict[str, dict[str, Any]] = {part: {} for part in checkpoint}
        for part, state in checkpoint.items():
            for key, value in state.items():
                if isinstance(value, (np.ndarray, np.generic)):
                    arrays[f"{part}/{key}"] = value
                else:
                    plain[part][key] = value
        plain["run"]["format"] = FORMAT_VERSION
        arrays[_PLAIN_VALUES] = np.array(json.dumps(plain).encode())
        with atomic_write(self.checkpoint) as file:
            np.savez(file, **arrays)

    @contextlib.contextmanager
    def open_checkpoint(self) -> Iterator[Checkpoint]:
        """Yields the checkpoint in the current format. Each array is read when it is asked for."""
        with open(self.checkpoint, "rb") as file:
            with self._damage_named():
                archive = np.load(file, allow_pickle=False)
                parts = json.loads(archive[_PLAIN_VALUES].item())
                for name in set(archive) - {_PLAIN_VALUES}:
                    part, key = name.split("/", 1)
                    parts[part][key] = _Unread(name)
                is_version_1 = "format" not in parts["run"]

            def read(name: str) -> np.ndarray:
                with self._damage_named():
                    return archive[name]

            checkpoint = {name: _Part(values, read) for name, values in parts.items()}
            yield migration.upgrade_checkpoint(checkpoint) if is_version_1 else checkpoint

    @contextlib.contextmanager
    def _damage_named(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # zipfile, NumPy and json each have several kinds of their own.
            raise RunError(
                f"{self.checkpoint} is damaged or is not a checkpoint; restore it from a copy, "
                "or choose another --logdir"
            ) from error


class _Unread(str):
    """The name of an array in the archive."""


class _Part(Mapping[str, Any]):
    def __init__(self, values: dict[str, Any], read: Callable[[str], np.ndarray]) -> None:
        self._values, self._read = values, read

    def __getitem__(self, key: str) -> Any:
        value = self._values[key]
        return self._read(value) if isinstance(value, _Unread) else value

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def _without_nan(value: Any) -> Any:
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _write_json(path: Path, content: Mapping[str, Any]) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps(content, indent=2).encode() + b"\n")
