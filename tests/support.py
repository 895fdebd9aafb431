"""Starts processes for tests."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
_NAMESPACE = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def run_python(code_or_args, **keywords):
    """Runs source text, or a list of command-line arguments, in a new interpreter."""
    args = ["-c", code_or_args] if isinstance(code_or_args, str) else code_or_args
    return run([sys.executable, *args], **keywords)


def mpiexec(ranks, *args, **keywords):
    """Runs `python *args` on `ranks` MPI ranks, which can reach nothing but loopback."""
    launcher = shutil.which("mpiexec", path=os.path.dirname(sys.executable))
    if launcher is None:
        pytest.skip("needs mpi4py and the mpich wheel")
    return run(loopback_only([launcher, "-n", ranks, sys.executable, *args]), **keywords)


def loopback_only(command):
    """Wraps a command in a network namespace, for programs that listen on every interface."""
    if not _can_make_namespace():
        pytest.skip("mpiexec listens on every interface, and no network namespace can be made here")
    return [*_NAMESPACE, *map(str, command)]


def run(command, cwd=None, env=None, check=True, timeout=300):
    """Runs a command and captures its output. `env` adds variables, or removes them by None."""
    env = {**os.environ, **(env or {})}
    result = subprocess.run(
        [str(part) for part in command],
        cwd=cwd,
        env={name: value for name, value in env.items() if value is not None},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    if check and result.returncode:
        pytest.fail(f"exit status {result.returncode}\n{result.stdout}\n{result.stderr}")
    return result


@functools.lru_cache(maxsize=None)
def _can_make_namespace():
    if not shutil.which("unshare"):
        return False
    return subprocess.run([*_NAMESPACE, "true"], capture_output=True).returncode == 0
