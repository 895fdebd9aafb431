"""`tf-util inspect`: what a file of weights is and what it holds, running none of its code."""

from __future__ import annotations

import json
import os
import sys
from typing import Any, Sequence

import numpy as np

from tf_util.storage import files, locating
from tf_util.storage.errors import StorageError, WrongFormatError
from tf_util.storage.locating import Source
from tf_util.storage.pickles.limits import TRUST_HINT
from tf_util.storage.variable_formats import read_variables

VERSION = 1

_DESCRIPTIONS = {
    "checkpoint": "a TensorFlow checkpoint",
    "checkpoint_v1": "a TensorFlow checkpoint in the one-file V1 format",
    "object_checkpoint": "an object-based TensorFlow checkpoint",
    "saved_model": "a SavedModel",
    "variable_file": "a variable file of tf_util",
    "pickled_arrays": "a pickle or joblib file of arrays, as Baselines saves",
    "stable_baselines_pickle": "a Stable-Baselines model (pickle)",
    "stable_baselines_zip": "a Stable-Baselines model (zip)",
    "deepq": "a Baselines deepq agent, saved by act.save",
    "run_folder": "the checkpoint of an example's run folder",
}


def print_report(path: str, as_json: bool) -> int:
    """Prints what is stored at a path. Returns the exit status: 0, or 2 if it holds no weights."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    try:
        report = describe(path)
    except StorageError as error:
        message = str(error).replace(f" {TRUST_HINT}", "")  # The command has no such option.
        print("tf-util inspect:", _printable(message), file=sys.stderr)
        return 2
    print(json.dumps(report, indent=2) if as_json else "\n".join(map(_printable, _lines(report))))
    return 0


def describe(path: str) -> dict[str, Any]:
    """Reports on what `load_variables` would read. Only a checkpoint needs TensorFlow."""
    path = files.as_path(path)

    def read() -> dict[str, Any]:
        sources = locating.locate(path, prefer_checkpoint=False)
        while True:
            source = sources.pop(0)
            try:
                report = (_file_report if source.kind == locating.FILE else _checkpoint_report)(
                    source
                )
            except WrongFormatError:
                if not sources:
                    raise
            else:
                return {**report, "also_found": [s.stem + s.suffixes[0] for s in sources]}

    return files.read_despite_writers(read, lambda: locating.watch(path))


def _file_report(source: Source) -> dict[str, Any]:
    stored = read_variables(source.path, trusted=False)
    variables = [
        _variable(key if isinstance(key, str) else None, value.shape, _dtype_name(value.dtype))
        for key, value in stored.values.items()
    ]
    return _report(source, stored.format, variables, stored.others, stored.ignored)


def _checkpoint_report(source: Source) -> dict[str, Any]:
    from tf_util.storage.checkpoint_files import open_checkpoint  # This loads TensorFlow.

    with open_checkpoint(source) as checkpoint:
        names = {keys[0]: name for name, keys in checkpoint.variables.items() if len(keys) == 1}
        variables = []
        for key, shape in checkpoint.shapes.items():
            checkpoint.read(key)  # Reading verifies the checksum.
            variables.append(_variable(names.get(key, key), shape, checkpoint.dtypes[key].name))
    is_object_based = checkpoint.variables and source.kind == locating.CHECKPOINT
    return _report(source, "object_checkpoint" if is_object_based else source.kind, variables)


def _dtype_name(dtype: np.dtype) -> str:
    return "string" if dtype.kind in "OSU" else dtype.name


def _variable(name: str | None, shape: Sequence[int], dtype: str) -> dict[str, Any]:
    return {"name": name, "shape": list(shape), "dtype": dtype}


def _report(
    source: Source,
    form: str,
    variables: list[dict[str, Any]],
    others: Sequence[str] = (),
    ignored: Sequence[str] = (),
) -> dict[str, Any]:
    return {
        "version": VERSION,
        "path": source.path,
        "format": form,
        "description": _DESCRIPTIONS[form],
        "variables": variables,
        "other_entries": list(others),
        "code_not_run": sorted(set(ignored)),
    }


def _lines(report: dict[str, Any]) -> list[str]:
    variables = report["variables"]
    total = sum(int(np.prod(variable["shape"], dtype=np.int64)) for variable in variables)
    rows = [
        (f"#{position}" if v["name"] is None else v["name"], str(v["shape"]), v["dtype"])
        for position, v in enumerate(variables)
    ]
    widths = [min(max(map(len, column)), 60) for column in zip(*rows)]
    lines = [f"{report['path']} is {report['description']}."]
    lines.append(f"Variables: {len(variables)}, with {total:,} values in all.")
    lines += [f"  {name:{widths[0]}}  {shape:{widths[1]}}  {dtype}" for name, shape, dtype in rows]
    if any(variable["name"] is None for variable in variables):
        lines.append("They have no names, so load_variables matches them by order and shape.")
    for key, title in [
        ("other_entries", "Entries that are not arrays"),
        ("code_not_run", "Classes and functions that it names, none of which was run"),
        ("also_found", "Also under this name"),
    ]:
        if report[key]:
            lines.append(f"{title}: {', '.join(report[key])}")
    return lines


def _printable(text: str) -> str:
    """Escapes what a file's names could use to control the terminal, or that it cannot show."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
