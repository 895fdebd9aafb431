"""Starts the processes that the benchmarks measure, and describes where they ran."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Sequence

ROOT = Path(__file__).resolve().parent.parent
FIGURES = ROOT / "docs" / "figures"
RESULTS = ROOT / "runs" / "benchmarks"
CORES = sorted(os.sched_getaffinity(0))

# MPI listens on every interface, so what starts it gets a network that holds only loopback.
LOOPBACK_ONLY = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]

_VERSIONS = """
import platform, subprocess, sys
lines = subprocess.check_output([sys.executable, "-m", "pip", "list", "--format=freeze"]).split()
wanted = b"tensorflow numpy gym gymnasium torch stable_baselines3 sbx-rl jax evosax envpool".split()
found = [line.decode() for line in lines if line.split(b"=")[0] in wanted]
print("python", platform.python_version(), *found)
"""


def run(command: Sequence[Any], cores: Sequence[int]) -> tuple[str, float]:
    """Runs a command on these cores, and returns its output and its peak memory in MB."""
    pinned = ["taskset", "-c", ",".join(map(str, cores)), *map(str, command)]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(pinned, stdout=output, stderr=errors, cwd=ROOT)
        _, status, usage = os.wait4(process.pid, 0)
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"This failed: {' '.join(pinned)}\n{errors.read()}")
        return output.read(), usage.ru_maxrss * 1024 / 1e6


def run_example(
    example: str, flags: str, logdir: Path, cores: Sequence[int], ranks: int = 1
) -> dict[str, Any]:
    """Trains an example, and returns its `result.json` with `megabytes` added."""
    mpiexec = [*LOOPBACK_ONLY, Path(sys.executable).with_name("mpiexec"), "-n", ranks]
    script = [sys.executable, ROOT / "examples" / f"{example}.py", f"--logdir={logdir}"]
    _, megabytes = run([*(mpiexec if ranks > 1 else []), *script, *flags.split()], cores)
    return {**json.loads((logdir / "result.json").read_text()), "megabytes": megabytes}


def versions(python: Any) -> str:
    """Returns the versions in an environment that bear on the figures."""
    return run([python, "-c", _VERSIONS], CORES)[0].strip()


def hardware() -> str:
    """Returns the processor's name and the number of cores."""
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{name[1] if name else 'unknown processor'}, {len(CORES)} cores"
