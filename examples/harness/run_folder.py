"""The files of a run, and the lock that keeps a second run out of them."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import Any, Iterator

import filelock

import tf_util as U
from harness.errors import RunError

# Raise this when a run folder written by older code would no longer resume.
FORMAT_VERSION = 1


class RunFolder:
    """The folder that `--logdir` names."""

    def __init__(self, path: Path, example: str) -> None:
        self.path = path
        self.manifest = path / "run.json"
        self.checkpoint = path / "checkpoint.npz"
        self.result = path / "result.json"
        self._example = example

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
            raise RunError(
                f"another run is using {self.path}; wait for it, or choose another --logdir"
            ) from None
        with lock:
            yield

    def read_flags(self) -> dict[str, Any]:
        """Returns the flags of the run that is here, or nothing if there is none."""
        if not self.holds_run():
            return {}
        try:
            manifest = json.loads(self.manifest.read_bytes())
            version, example, flags = manifest["format"], manifest["example"], {**manifest["flags"]}
        except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
            raise RunError(
                f"{self.manifest} is missing or damaged; restore it, or choose another --logdir"
            ) from error
        if version != FORMAT_VERSION:
            raise RunError(
                f"{self.manifest} has format {version}, and this code reads format "
                f"{FORMAT_VERSION}; use the release that wrote it"
            )
        if example != self._example:
            raise RunError(f"{self.path} holds a run of {example}.py; choose another --logdir")
        return flags

    def write_flags(self, flags: dict[str, Any]) -> None:
        """Writes `run.json`."""
        manifest = {"format": FORMAT_VERSION, "example": self._example, "flags": flags}
        _write_json(self.manifest, manifest)

    def write_result(self, result: dict[str, Any]) -> None:
        """Writes `result.json`."""
        _write_json(self.result, result)


def _write_json(path: Path, content: dict[str, Any]) -> None:
    with U.atomic_write(path) as file:
        file.write(json.dumps(content, indent=2).encode() + b"\n")
