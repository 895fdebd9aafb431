"""The MPI job that this process is part of."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import time
import traceback
from typing import Any, Callable, TypeVar

import numpy as np

from tf_util.errors import ArgumentError

T = TypeVar("T")

# Set by the launchers of MPICH, Intel MPI, Open MPI, MVAPICH and Slurm.
_LAUNCHER_VARIABLES = ("PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK")
_OUTPUT_DRAIN_SECONDS = 0.2


@functools.lru_cache(maxsize=None)
def communicator() -> Any:
    """Returns the job's communicator, or None for a single process.

    MPI is started only under a launcher, because starting it opens ports.
    """
    if not any(name in os.environ for name in _LAUNCHER_VARIABLES):
        return None
    try:
        from mpi4py import MPI
    except ImportError as error:
        raise ImportError(
            "This process was started by an MPI launcher, but mpi4py is missing. "
            'In the tf_util folder, run `pip install ".[mpi]"`.'
        ) from error
    if MPI.COMM_WORLD.size == 1:
        return None
    report = sys.excepthook

    def report_and_abort(*exception: Any) -> None:
        report(*exception)
        _abort(1)

    sys.excepthook = report_and_abort
    return MPI.COMM_WORLD


def process_rank() -> int:
    """Returns this process's rank in the MPI job; 0 outside a launcher."""
    world = communicator()
    return 0 if world is None else world.rank


def process_count() -> int:
    """Returns the number of processes in the MPI job; 1 outside a launcher."""
    world = communicator()
    return 1 if world is None else world.size


def init_processes(rank: int, size: int, fn: Callable[[int, int], T], backend: str = "gloo") -> T:
    """Joins the MPI job and returns `fn(rank, size)`. If one rank fails, the whole job ends.

    Args:
        rank: This process's rank: `process_rank()`.
        size: The number of processes: `process_count()`.
        fn: The work of one rank.
        backend: `gloo` or `mpi`; both mean MPI.

    Raises:
        ArgumentError: The backend is unknown, or `rank` or `size` is not the job's.

    >>> U.init_processes(U.process_rank(), U.process_count(), lambda rank, size: (rank, size))
    (0, 1)
    """
    if backend not in ("gloo", "mpi"):
        raise ArgumentError(f"`backend` must be 'gloo' or 'mpi' (both use MPI), not {backend!r}.")
    if size > 1 and process_count() == 1:
        raise ArgumentError(
            f"`size` is {size}, but this process is alone. Start the program with "
            f"`mpiexec -n {size} python {sys.argv[0] or 'train.py'}`."
        )
    if (rank, size) != (process_rank(), process_count()):
        raise ArgumentError(
            f"`rank` and `size` are {rank} and {size}, but this is rank {process_rank()} of "
            f"{process_count()}. Pass process_rank() and process_count()."
        )
    if size == 1:
        return fn(rank, size)
    try:
        return fn(rank, size)
    except SystemExit as request:
        if isinstance(request.code, int) and request.code:
            _abort(request.code)
        elif request.code:
            print(request.code, file=sys.stderr)
            _abort(1)
        raise
    except BaseException:
        traceback.print_exc()
        _abort(1)
        raise


def all_gather(array: Any) -> np.ndarray:
    """Returns every rank's array, stacked in rank order: shape `[ranks, *array.shape]`.

    Raises:
        ArgumentError: The ranks passed different shapes.
    """
    world = communicator()
    arrays = [np.asarray(array)] if world is None else world.allgather(np.asarray(array))
    shapes = [item.shape for item in arrays]
    if len(set(shapes)) > 1:
        raise ArgumentError(f"`array` needs one shape on all ranks, but has {shapes}.")
    return np.stack(arrays)


def _abort(status: int) -> None:
    """Ends all ranks. A plain exit would wait for the others, while they wait for this one."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    time.sleep(_OUTPUT_DRAIN_SECONDS)  # The launcher drops output that it has not yet passed on.
    communicator().Abort(status)
