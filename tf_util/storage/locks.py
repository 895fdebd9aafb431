"""Locks that die with their process and leave no lock file, where the file system has them."""

from __future__ import annotations

import contextlib
import os
from typing import Iterator

from tf_util.storage import files

_POSIX = os.name == "posix"


@contextlib.contextmanager
def locked_folder(folder: str) -> Iterator[bool]:
    """Waits for the lock of a folder. Yields whether it has one."""
    with contextlib.ExitStack() as stack:
        locked = False
        if _POSIX and not files.is_url(folder):
            with contextlib.suppress(OSError):
                _lock(os.open(folder or os.curdir, os.O_RDONLY), stack, wait=True)
                locked = True
        yield locked


@contextlib.contextmanager
def locked_new_file(path: str) -> Iterator[int | None]:
    """Yields a descriptor for writing a new or abandoned file, or None if it cannot be locked."""
    with contextlib.ExitStack() as stack:
        descriptor = None
        if _POSIX and not files.is_url(path):
            with contextlib.suppress(OSError):
                descriptor = _claim(path, stack)
        yield descriptor


def _claim(path: str, stack: contextlib.ExitStack) -> int | None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK, 0o666)
    try:
        _lock(descriptor, stack, wait=False)
    except BlockingIOError:
        return None
    except OSError:  # The file system has no locks, so nobody can be using the file.
        os.remove(path)
        return None
    # The last holder may have renamed the file since it was opened here.
    return descriptor if os.path.samestat(os.fstat(descriptor), os.stat(path)) else None


def _lock(descriptor: int, stack: contextlib.ExitStack, wait: bool) -> None:
    """Takes the lock, and leaves it to the stack to release it and to close the descriptor."""
    import fcntl

    stack.callback(os.close, descriptor)
    fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    # Closing is not enough if another thread has forked meanwhile.
    stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
