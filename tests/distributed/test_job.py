import pytest

import tf_util as U
from tests.support import mpiexec, run_python


def test_one_process_needs_no_mpi():
    program = (
        "import sys, tf_util as U;"
        "print(U.init_processes(0, 1, max, 'mpi'), U.all_gather([5]), 'mpi4py' in sys.modules)"
    )
    assert run_python(program).stdout == "1 [[5]] False\n"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((0, 2, max), "mpiexec -n 2 python"),
        ((1, 1, max), "rank 0 of 1"),
        ((0, 1, max, "nccl"), "nccl"),
    ],
)
def test_wrong_arguments(args, message):
    with pytest.raises(ValueError, match=message):
        U.init_processes(*args)


def test_a_launcher_without_mpi4py_names_the_extra():
    program = "import sys, tf_util as U; sys.modules['mpi4py'] = None; U.process_rank()"
    assert ".[mpi]" in run_python(program, env={"PMI_RANK": "0"}, check=False).stderr


@pytest.mark.parametrize("start", ["U.init_processes(*job, work)", "work(*job)"])
def test_a_rank_that_raises_ends_the_job(start):
    assert "ZeroDivisionError" in failing_job("1 / 0", start).stderr


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ("sys.exit('no such file')", "no such file"),
        ("sys.exit(3)", ""),
        ("os.kill(os.getpid(), 9)", ""),
    ],
)
def test_a_rank_that_exits_or_dies_ends_the_job(failure, message):
    assert message in failing_job(failure, "U.init_processes(*job, work)").stderr


def failing_job(failure, start):
    program = f"""
import os, sys, tf_util as U
def work(rank, size):
    if rank == 1:
        {failure}
    U.all_gather(rank)
job = U.process_rank(), U.process_count()
{start}
"""
    result = mpiexec(2, "-c", program, check=False, timeout=60)
    assert result.returncode != 0
    return result
