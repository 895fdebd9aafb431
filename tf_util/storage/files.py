"""File access for local paths and for `tf.io.gfile` URLs.

Local paths go through `os`, which is faster, needs no TensorFlow and reads no name as a pattern.
"""

from __future__ import annotations

import contextlib
import errno
import os
import re
import sys
from typing import Any, Iterator

from tf_util.core.types import Path
from tf_util.errors import CallError
from tf_util.storage.errors import DamagedFileError, PathNotFoundError, StorageError

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
# Without O_NONBLOCK, opening a named pipe would wait for a writer.
_READ_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


def as_path(path: Path) -> str:
    """Returns the path as text, with `~` expanded and `file://` removed."""
    try:
        text = os.fsdecode(path)
    except TypeError:
        raise CallError(f"A path must be a str or a Path, not {type(path).__name__}.") from None
    return os.path.expanduser(text[len("file://") :] if text.startswith("file://") else text)


def is_url(path: str) -> bool:
    """Whether only `tf.io.gfile` can reach the path."""
    return _URL.match(path) is not None


def gfile() -> Any:
    """Returns `tf.io.gfile`, loading TensorFlow only now."""
    from tf_util.core.backend import tf

    return tf.io.gfile


def file_error(error: Exception, action: str, path: str) -> Exception:
    """Restates a failure of the file system so that it names the path. Others stay as they are."""
    tf = sys.modules.get("tensorflow")
    if isinstance(error, StorageError):
        return error
    if isinstance(error, OSError):
        code, reason = error.errno, error.strerror or str(error)
    elif tf is not None and isinstance(error, tf.errors.OpError):
        code = errno.ENOENT if isinstance(error, tf.errors.NotFoundError) else None
        reason = error.message.strip().split("\n")[0]
    else:
        return error
    kind = PathNotFoundError if code == errno.ENOENT else StorageError
    restated = kind(f"Cannot {action} {path!r}: {reason}.")
    restated.errno = code
    return restated


@contextlib.contextmanager
def file_errors(action: str, path: str) -> Iterator[None]:
    """Raises `file_error` of whatever the block raises."""
    try:
        yield
    except Exception as error:
        restated = file_error(error, action, path)
        if restated is error:
            raise
        raise restated from error


@contextlib.contextmanager
def parsing(path: str, kind: str) -> Iterator[None]:
    """Blames the file for whatever a parser raises: on damaged input that can be any error."""
    try:
        yield
    except StorageError as error:
        if repr(path) in str(error):
            raise
        raise type(error)(f"Cannot load {path!r}. {error}") from None
    except Exception as error:
        reason = str(error).strip().split("\n")[0][:200] or type(error).__name__
        raise DamagedFileError(
            f"{path!r} is cut short, damaged or not {kind} ({reason})."
        ) from error


def read_bytes(path: str) -> bytes:
    """Returns the content of a file."""
    try:
        if is_url(path):
            with gfile().GFile(path, "rb") as file:
                return file.read()
        descriptor = os.open(path, _READ_FLAGS)
        try:
            size = os.fstat(descriptor).st_size
            data = os.read(descriptor, size)
            while len(data) < size:  # One read gives at most 2 GiB.
                more = os.read(descriptor, size - len(data))
                if not more:
                    break
                data += more
            return data
        finally:
            os.close(descriptor)
    except Exception as error:  # `file_errors` would cost as much as reading a small file.
        raise file_error(error, "read", path) from None


def list_folder(folder: str) -> list[str]:
    """Returns the names in a folder. A folder that does not exist is empty."""
    try:
        with file_errors("list", folder):
            if is_url(folder):
                return [name.strip("/") for name in gfile().listdir(folder)]
            return os.listdir(folder or os.curdir)
    except PathNotFoundError:
        return []


def is_file(path: str) -> bool:
    """Whether the path names a file."""
    if is_url(path):
        return gfile().exists(path) and not gfile().isdir(path)
    return os.path.isfile(path)


def is_folder(path: str) -> bool:
    """Whether the path names a folder."""
    return gfile().isdir(path) if is_url(path) else os.path.isdir(path)


def make_folder(folder: str) -> None:
    """Creates a folder and its parents, unless they exist."""
    if is_url(folder):
        gfile().makedirs(folder)
    elif folder:
        os.makedirs(folder, exist_ok=True)


def replace(source: str, target: str) -> None:
    """Renames `source` to `target`, replacing a file there in one step."""
    if is_url(target):
        gfile().rename(source, target, overwrite=True)
    else:
        os.replace(source, target)


def remove(path: str) -> None:
    """Deletes a file, if it is there."""
    with contextlib.suppress(PathNotFoundError), file_errors("delete", path):
        (gfile().remove if is_url(path) else os.remove)(path)


def sync(path: str) -> None:
    """Waits until a local file, or the list of names in a local folder, is on the disk."""
    if is_url(path) or os.name != "posix":
        return
    try:
        descriptor = os.open(path or os.curdir, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        # Some file systems cannot sync a folder, and some folders can be written but not read.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EACCES):
            raise
