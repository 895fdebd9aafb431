"""What the environment says about this process: alone, or one task of several."""

from __future__ import annotations

import multiprocessing
import os
import stat
import warnings
from typing import NamedTuple

INDEPENDENT = "TF_UTIL_INDEPENDENT_TASKS"
INDEPENDENT_ADVICE = f"If the tasks are meant to be independent, set {INDEPENDENT}=1."
# Set by a rank for the processes that it starts, which inherit its launcher's variables.
_RANK_MARKER = "TF_UTIL_PARENT_RANK"


class Launcher(NamedTuple):
    """The variables in which a launcher announces a task's rank and the number of tasks."""

    rank: str
    size: str
    speaks_mpi: bool = True

    def task_count(self) -> int:
        """Returns the number of tasks, or the least that it can be."""
        return max(_number(self.size), _number(self.rank) + 1)

    def describe(self) -> str:
        """Returns the variables with their values, for messages."""
        names = [name for name in (self.rank, self.size) if name in os.environ]
        return ", ".join(f"{name}={os.environ[name]}" for name in names)


# The first that is set counts: an `mpiexec` may itself run inside a step of Slurm.
_LAUNCHERS = (
    Launcher("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    Launcher("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    Launcher("PMI_RANK", "PMI_SIZE"),  # MPICH, Intel MPI, and `srun --mpi=pmi2`.
    Launcher("PMIX_RANK", "SLURM_STEP_NUM_TASKS"),
    Launcher("RANK", "WORLD_SIZE", speaks_mpi=False),  # torchrun.
    Launcher("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", speaks_mpi=False),
)


def claim_task() -> Launcher | None:
    """Returns the launcher of which this process is a task, or None if it is on its own.

    Processes that this one starts from now on are on their own.
    """
    launcher = next(filter(_is_announced, _LAUNCHERS), None)
    if launcher is None or os.environ.get(INDEPENDENT, "0") not in ("", "0"):
        return None
    task = f"{launcher.describe()} {_connection() or ''}"
    # A subprocess has the same variables, and the same connection or none. A task of a new job
    # that its parent launched has a connection of its own.
    if os.environ.get(_RANK_MARKER, "").startswith(task) or _is_multiprocessing_worker():
        return None
    if "PMI_FD" in os.environ and _connection() is None:
        _warn_alone(f"This process has {launcher.describe()}, but it is a subprocess of that rank")
        return None
    os.environ[_RANK_MARKER] = task
    is_batch_script = launcher.rank == "SLURM_PROCID" and launcher.size not in os.environ
    if is_batch_script and _number("SLURM_NTASKS") > launcher.task_count() == 1:
        _warn_alone(f"SLURM_NTASKS is {_number('SLURM_NTASKS')}, but no launcher started this task")
    return launcher


def _is_announced(launcher: Launcher) -> bool:
    # Other programs also use the plain name RANK.
    return launcher.rank in os.environ and (launcher.rank != "RANK" or launcher.size in os.environ)


def _number(variable: str) -> int:
    value = os.environ.get(variable, "")
    return int(value) if value.isdigit() else 0


def _connection() -> str | None:
    """Identifies the socket through which MPICH's launcher talks to a rank, if it is open here."""
    try:
        status = os.fstat(int(os.environ["PMI_FD"]))
    except (KeyError, ValueError, OSError):
        return None
    return f"socket:[{status.st_ino}]" if stat.S_ISSOCK(status.st_mode) else None


def _is_multiprocessing_worker() -> bool:
    return type(multiprocessing.current_process()).__name__ != "_MainProcess"


def _warn_alone(reason: str) -> None:
    warnings.warn(
        f"{reason}, so tf_util runs it as rank 0 of 1. For an MPI job, start Python itself with "
        f"`mpiexec`. {INDEPENDENT_ADVICE}",
        stacklevel=5,
    )
