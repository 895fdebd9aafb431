"""Writes that either complete or leave what was there before."""

from __future__ import annotations

import contextlib
import os
import shutil
import uuid
from typing import BinaryIO, Iterator

from tf_util.storage import files
from tf_util.storage.errors import StorageError
from tf_util.storage.files import PathLike

_PARTIAL_FILE = ".tf_util-partial-"
_STAGING_FOLDER = ".tf_util-staging-"


@contextlib.contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Opens a binary file that replaces `path` in one step when the block ends without error.

    A reader sees the earlier file or the new one, never a part. Parent folders are created, a
    symbolic link is followed, and an earlier file passes on its permissions.

    Args:
        path: A local path, in which `~` is expanded, or a `tf.io.gfile` URL.

    Raises:
        StorageError: The file cannot be written, as on a full disk. The earlier file is whole.

    >>> with U.atomic_write("run/notes.txt") as file:
    ...     _ = file.write(b"epoch 3")
    >>> import pathlib
    >>> pathlib.Path("run/notes.txt").read_text()
    'epoch 3'
    """
    path = files.as_path(path)
    local = not files.is_url(path)
    target = os.path.realpath(path) if local else path
    if not os.path.basename(path) or (os.path.exists(target) and not os.path.isfile(target)):
        raise StorageError(f"Cannot write {path!r}: it is a folder or a device. Name a file.")
    folder = os.path.dirname(target)
    partial = os.path.join(folder, _PARTIAL_FILE + uuid.uuid4().hex)
    with files.file_errors("write", path):
        files.make_folder(folder)
        try:
            with (open if local else files.gfile().GFile)(partial, "wb") as file:
                if os.path.exists(target):
                    with contextlib.suppress(OSError):  # Not every file system has permissions.
                        shutil.copymode(target, partial)
                file.write(b"")  # A GFile creates nothing until the first write.
                yield file
            files.sync(partial)
            files.replace(partial, target)
        except BaseException:
            with contextlib.suppress(StorageError):
                files.remove(partial)
            raise
        files.sync(folder)


@contextlib.contextmanager
def staging_folder(folder: str) -> Iterator[str]:
    """Yields a scratch folder inside `folder`, from which finished files are renamed into place.

    Processes that stage in one local folder take turns, and clear up after any that was killed.
    """
    files.make_folder(folder)
    with _locked(folder) as alone:
        if alone:
            for name in files.list_folder(folder):
                if name.startswith(_STAGING_FOLDER):
                    _discard(os.path.join(folder, name))
        staging = os.path.join(folder, _STAGING_FOLDER + uuid.uuid4().hex)
        files.make_folder(staging)
        try:
            yield staging
        finally:
            _discard(staging)


def _discard(folder: str) -> None:
    if not files.is_url(folder):
        shutil.rmtree(folder, ignore_errors=True)
    elif files.is_folder(folder):
        files.gfile().rmtree(folder)


@contextlib.contextmanager
def _locked(folder: str) -> Iterator[bool]:
    """Locks the folder itself, which leaves no lock file. Yields whether that was possible."""
    with contextlib.ExitStack() as stack:
        try:
            import fcntl

            descriptor = os.open(folder or os.curdir, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            # Closing is not enough if another thread has forked meanwhile.
            stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
            locked = True
        except (ImportError, OSError):
            locked = False
        yield locked
