"""Tells a whole file of another kind from a damaged one, so that an error can say which it is."""

from __future__ import annotations

import contextlib
import io
import json
import re
import zipfile
from typing import Iterator

from tf_util.storage import files
from tf_util.storage.errors import DamagedFileError, StorageError, WrongFormatError

# The last bytes of a checkpoint's index, and of a whole checkpoint in the V1 format.
TABLE_MAGIC = b"\x57\xfb\x80\x8b\x24\x75\x47\xdb"

_WEIGHTS = "which load_variables reads"
_TORCH = "a PyTorch file, which torch.load reads"
_BY_START = {
    rb"\x93NUMPY": "a NumPy .npy file, which np.load reads",
    rb"\x89HDF\r\n": "an HDF5 file, which h5py or Keras' load_weights reads",
    rb"\x80.(\x95.{8})?\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19": _TORCH,
    rb".{4}\0{4}\{ ?\"": "a safetensors file, which safetensors.numpy.load_file reads",
    rb"\x04\"M\x18": "compressed with LZ4, which joblib.load reads if lz4 is installed",
    rb"\(\xb5/\xfd": "compressed with Zstandard; unpack it with zstd",
    rb"ZF0x": "a compressed file of joblib 0.9 or older, which joblib.load reads",
    rb".{257}ustar": "a tar archive; unpack it with tar",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image, which an image library such as Pillow reads",
    rb"%PDF-": "a PDF document, which a PDF viewer reads",
    rb"MATLAB \d": "a MATLAB file, which scipy.io.loadmat reads",
    rb".{4}TFL3": "a TensorFlow Lite model, which tf.lite.Interpreter reads",
    rb".{20,24}brain\.Event": "an event file, which TensorBoard reads",
    rb"\x08\x01\x12.{1,5}\n": "the graph of a SavedModel; load_variables reads its folder",
    rb"\n.{1,3}(\x12.{1,3})?\n.{1,2}\n.\w+\x12.\n": "a MetaGraph, which "
    "tf.train.import_meta_graph reads",
    rb"\n.{1,4}\n.[\w./-]+\x12.\w+": "a GraphDef, which tf.import_graph_def reads",
    rb"version https://git-lfs": "a Git LFS pointer; fetch the real file with `git lfs pull`",
    rb"model_checkpoint_path:": "the state file of a folder of checkpoints, which load_state reads",
    rb"(?i)\s*<(!doctype html|html)": "a web page; download the raw file that it shows",
}
_BY_MEMBER = {
    "parameter_list": f"a Stable-Baselines model, {_WEIGHTS}",
    "policy.pth": "a Stable-Baselines3 model, which stable_baselines3 reads",
    "data.pkl": _TORCH,
    "model.weights.h5": "a Keras model, which keras.models.load_model reads",
    "values.json.npy": f"the checkpoint of a run folder, {_WEIGHTS}",
}
# Pickles of protocol 0 are text too.
_TEXT_PICKLE = re.compile(rb"[(})\]]*q?$|\(+[dlicptISFVLN]|c[\w.]*(\n|$)")


def other_kind(data: bytes) -> str | None:
    """Says what a file is and what reads it, if it is of a known kind other than a pickle."""
    for pattern, kind in _BY_START.items():
        if re.match(pattern, data[:1024], re.DOTALL):
            return kind
    if data.endswith(TABLE_MAGIC):
        return "a TensorFlow checkpoint, which load_state reads"
    if data.startswith(b"PK"):
        return _zip_kind(data)
    if _TEXT_PICKLE.match(data) or re.search(rb"[\0-\x08\x0e-\x1a]", data):
        return None
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None
    with contextlib.suppress(ValueError, RecursionError):
        json.loads(text)
        return "a JSON file, which json.load reads"
    return "a text file, which open() reads"


def _zip_kind(data: bytes) -> str | None:
    try:
        names = [name.rpartition("/")[2] for name in zipfile.ZipFile(io.BytesIO(data)).namelist()]
    except Exception:  # On damaged input, zipfile raises errors of many kinds.
        return None
    if "values.json.npy" not in names and names and all(name.endswith(".npy") for name in names):
        return "a NumPy .npz file, which np.load reads"
    known = (kind for member, kind in _BY_MEMBER.items() if member in names)
    return next(known, "a zip archive; unpack it with unzip")


def diagnose(error: Exception, path: str, data: bytes | None, expected: str) -> BaseException:
    """Returns the error to raise for what a parser raised, which on bad input can be anything.

    Args:
        error: What the parser raised.
        path: The file.
        data: Its content, by which a file of another kind is named. None if its kind is known.
        expected: What the file should have been, such as "a pickle".
    """
    if isinstance(error, MemoryError):
        return error
    if files.is_access_error(error):
        return files.file_error(error, "read", path)
    kind = None if data is None else other_kind(data)
    if data is not None and re.search(r"\.data-\d{5}-of-\d{5}$", path):
        kind = "the data of a TensorFlow checkpoint, which load_state reads if its .index is there"
    if kind is None and isinstance(error, StorageError):
        return error if repr(path) in str(error) else type(error)(f"Cannot load {path!r}. {error}")
    if kind is not None:
        return WrongFormatError(f"{path!r} is not {expected}. It is {kind}.")
    reason = str(error).strip().split("\n")[0][:200] or type(error).__name__
    return DamagedFileError(f"{path!r} is cut short, damaged or not {expected} ({reason}).")


@contextlib.contextmanager
def parsing(path: str, expected: str, data: bytes | None = None) -> Iterator[None]:
    """Raises what `diagnose` makes of any error in the block."""
    try:
        yield
    except Exception as error:
        diagnosed = diagnose(error, path, data, expected)
        if diagnosed is error:
            raise
        raise diagnosed from error
