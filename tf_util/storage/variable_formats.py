"""The bytes of variable files: ours, Baselines' and Stable-Baselines'."""

from __future__ import annotations

import io
import zipfile
from typing import Any, NamedTuple

import joblib
import numpy as np

from tf_util.storage import files
from tf_util.storage.pickles import arrays, limits
from tf_util.storage.pickles.reading import unpickle
from tf_util.storage.pickles.stamps import PROTOCOL, check_stamp, make_stamp

VERSION = 1
_KIND = "variables"


class StoredVariables(NamedTuple):
    """The content of a variable file."""

    values: dict[str, np.ndarray] | list[np.ndarray]
    """By variable name, or by position in the oldest files."""
    parameters_only: bool
    """Whether the format leaves out optimizer state and other untrained variables."""


class _UnpaddedBuffer(io.BytesIO):
    """Given no position, joblib leaves out the padding that its versions before 1.2 misread."""

    def tell(self) -> int:
        raise io.UnsupportedOperation


def encode_variables(values: dict[str, np.ndarray]) -> list[bytes]:
    """Returns the parts of a variable file: a stamp, then a joblib dump."""
    buffer = _UnpaddedBuffer()
    joblib.dump({name: _portable(value) for name, value in values.items()}, buffer, 0, PROTOCOL)
    dump = buffer.getvalue()
    return [make_stamp(_KIND, VERSION, dump), dump]


def _portable(value: Any) -> Any:
    """Returns the value in a form whose pickle names nothing that NumPy 1.18 lacks."""
    array = np.asarray(value, object if isinstance(value, bytes) else None)
    if array.dtype.hasobject:
        return array.tolist()
    # bfloat16 and the 8-bit floats come from another package; float32 holds them exactly.
    return array if array.dtype.type.__module__ == "numpy" else array.astype(np.float32)


def read_variables(path: str, trusted: bool) -> StoredVariables:
    """Reads a variable file of any known format."""
    data = files.read_bytes(path)
    with files.parsing(path, "a variable file"):
        if data.startswith(b"PK"):
            return StoredVariables(_read_stable_baselines_zip(data, trusted), True)
        check_stamp(data, _KIND, VERSION)
        content = unpickle(data, trusted)
        # Stable-Baselines up to 2.7 pickled its settings and its parameters as a pair.
        is_pair = type(content) is tuple and len(content) == 2 and type(content[0]) is dict
        values = content[1] if is_pair else content
        if isinstance(values, dict) and all(isinstance(name, str) for name in values):
            return StoredVariables({name: _array(item) for name, item in values.items()}, is_pair)
        if isinstance(values, (list, tuple)):
            return StoredVariables([_array(item) for item in values], True)
        raise ValueError(f"it holds a {type(values).__name__} that does not map names to arrays")


def _array(value: Any) -> np.ndarray:
    """Returns a stored value as an array. Text stays in objects, which keep trailing zeros."""
    if isinstance(value, (np.ndarray, np.generic)):
        return np.asarray(value)
    leaves = [value]
    while leaves and all(type(leaf) is list for leaf in leaves):
        leaves = [item for leaf in leaves for item in leaf]
    if all(isinstance(leaf, (int, float, complex)) for leaf in leaves):
        return np.array(value)
    if all(isinstance(leaf, (bytes, str)) for leaf in leaves):
        return np.array(value, object)
    raise ValueError(f"it holds a {type(value).__name__} in place of an array")


def _read_stable_baselines_zip(data: bytes, trusted: bool) -> dict[str, np.ndarray]:
    """Reads the `parameters` member, an `.npz` file. The pickles in `data` are never opened."""
    limit = limits.unpacked_limit(len(data), trusted)
    archive = zipfile.ZipFile(io.BytesIO(data))
    limits.check_unpacked_size(archive.getinfo("parameters").file_size, limit)
    inner = zipfile.ZipFile(io.BytesIO(_read_member(archive, archive.getinfo("parameters"))))
    limits.check_unpacked_size(sum(member.file_size for member in inner.infolist()), limit)
    return {
        member.filename[: -len(".npy")]: _read_npy(_read_member(inner, member))
        for member in inner.infolist()
    }


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # zipfile bounds what it unpacks only for these methods, and only when given a size.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("a member uses a compression other than deflate")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def _read_npy(data: bytes) -> np.ndarray:
    """Reads an `.npy` file. `np.load` would allocate whatever size the header claims."""
    file = io.BytesIO(data)
    if np.lib.format.read_magic(file) != (1, 0):
        raise ValueError("an array has an unknown header")
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(file)
    order = "F" if is_fortran else "C"
    return arrays.make_array(memoryview(data)[file.tell() :], dtype, shape, order)
