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


@pytest.mark.parametrize("start", ["U.init_processes(*job, work)", "work(*job)"])
@pytest.mark.parametrize(
    "leaving", ["return", "sys.exit()", "return sys.modules['mpi4py.MPI'].Finalize()"]
)
def test_a_rank_that_exits_while_another_waits_ends_the_job(leaving, start):
    stderr = failing_job(leaving, start).stderr
    assert "rank 1 has exited, but rank 0 waits for it in all_gather" in stderr


def test_ranks_may_wait_long_and_finish_at_different_times():
    program = """
import time, tf_util as U
from mpi4py import MPI
rank = U.process_rank()
for slow in range(3):
    time.sleep(0.2 * (rank == slow))
    assert U.all_gather(rank).tolist() == [0, 1, 2]
if rank == 0:  # The program's own messages are all that it receives.
    time.sleep(0.3)
    assert not MPI.COMM_WORLD.Iprobe()
"""
    assert mpiexec(3, "-c", program, timeout=60).stderr == ""


SUBPROCESSES = """
import multiprocessing, os, subprocess, sys, tf_util as U
def report(kind):
    os.write(1, f"{kind} {U.process_rank()} {U.process_count()}\\n".encode())
def start_children():
    for method in "fork", "spawn":
        worker = multiprocessing.get_context(method).Process(target=report, args=["child"])
        worker.start(), worker.join()
    subprocess.run([sys.executable, __file__, "child"], check=True)
if __name__ == "__main__":
    if sys.argv[1:]:
        sys.exit(report("child"))
    start_children()
    report("rank")
    start_children()
    os.system(f"{sys.executable} {__file__} child")
    if not os.fork():
        report("child"), os._exit(0)
    os.wait()
    U.all_gather(0)
"""


def test_a_ranks_subprocess_is_not_a_rank(tmp_path):
    (tmp_path / "program.py").write_text(SUBPROCESSES)
    lines = mpiexec(2, tmp_path / "program.py", timeout=120).stdout.splitlines()
    assert sorted(lines) == ["child 0 1"] * 16 + ["rank 0 2", "rank 1 2"]


COUNT = "import tf_util as U; print(U.process_count())"
SRUN = {"SLURM_PROCID": "0", "SLURM_NTASKS": "4", "SLURM_STEP_NUM_TASKS": "4"}
# An MPI library that finds itself alone, as it does under the launcher of another.
LONE_MPI = """
import sys, types
world = types.SimpleNamespace(COMM_WORLD=types.SimpleNamespace(size=1))
sys.modules["mpi4py"] = types.SimpleNamespace(MPI=world)
"""


@pytest.mark.parametrize(
    "env",
    [
        SRUN,
        {"SLURM_PROCID": "1", "SLURM_NTASKS": "2"},
        {"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "2"},
        {"PMIX_RANK": "3"},
        {"RANK": "0", "WORLD_SIZE": "2"},
    ],
    ids=str,
)
def test_tasks_that_mpi_cannot_join_are_refused_unless_independent(env):
    refused = run_python(LONE_MPI + COUNT, env=env, check=False)
    assert refused.returncode and "TF_UTIL_INDEPENDENT_TASKS=1" in refused.stderr
    allowed = run_python(COUNT, env={**env, "TF_UTIL_INDEPENDENT_TASKS": "1"})
    assert (allowed.stdout, allowed.stderr) == ("1\n", "")


@pytest.mark.parametrize(
    ("change", "warns"),
    [({"SLURM_STEP_NUM_TASKS": "1"}, False), ({"SLURM_STEP_NUM_TASKS": None}, True)],
    ids=["srun -n 1", "a batch script"],
)
def test_one_task_in_a_larger_allocation_runs(change, warns):
    result = run_python(COUNT, env={**SRUN, **change})
    assert result.stdout == "1\n"
    assert ("rank 0 of 1" in result.stderr) == warns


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
