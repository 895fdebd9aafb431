"""Writes TensorFlow 1.15's public names, the runner's measure. Run it on TensorFlow 1.15."""

from __future__ import annotations

import types
from pathlib import Path
from typing import Iterator

import tensorflow as tf

OUTPUT = Path(__file__).resolve().parents[2] / "tf_util/legacy/shims/tensorflow/tf115_names.txt"
CONTRIB = ["distributions", "framework", "layers", "rnn", "slim", "staging", "training"]
# Copies of the whole API under other names.
MIRRORS = {"tf.compat.v1", "tf.compat.v2"}


def is_api_module(value: object) -> bool:
    """Tells a generated module of the public API from one that it happens to import."""
    return isinstance(value, types.ModuleType) and any(
        part in getattr(value, "__file__", "") for part in ("/_api/", "/api/_v1/")
    )


def public_names(module: types.ModuleType, path: str) -> Iterator[str]:
    """Yields a line for each API module: its path, then its public members."""
    members = {name: getattr(module, name) for name in dir(module) if not name.startswith("_")}
    leaves = [
        name
        for name, value in members.items()
        if not isinstance(value, types.ModuleType) and type(value).__name__ != "_Feature"
    ]
    yield " ".join([path, *sorted(leaves)])
    for name, value in sorted(members.items()):
        if is_api_module(value) and f"{path}.{name}" not in MIRRORS:
            yield from public_names(value, f"{path}.{name}")


if __name__ == "__main__":
    lines = list(public_names(tf, "tf"))
    for package in CONTRIB:
        lines += public_names(getattr(tf.contrib, package), f"tf.contrib.{package}")
    OUTPUT.write_text("\n".join(lines) + "\n")
