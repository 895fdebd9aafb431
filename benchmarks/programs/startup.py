"""Measures what `tf-util run` adds to a program's own imports, and prints it as JSON.

Run it in an environment with the `legacy` extra: `python startup.py [ROUNDS]`.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import time

_SESSION = "tf.Session().run(tf.constant(1))"
_V1 = "import tensorflow.compat.v1 as tf; tf.disable_v2_behavior()"
# Each program as it is written for the runner, and the nearest one that plain Python can run.
PROGRAMS = {
    "empty": ("pass", "pass"),
    "tensorflow": (
        f"import gym, numpy, tensorflow as tf; {_SESSION}",
        f"import gym, numpy; {_V1}; {_SESSION}",
    ),
}


def measure(*arguments: str) -> dict[str, float]:
    """Returns the wall time, CPU time and peak memory of one interpreter."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {process.args}")
    return {
        "seconds": time.perf_counter() - start,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "megabytes": usage.ru_maxrss / 1024,
    }


def compare(old: str, ported: str, rounds: int) -> dict[str, dict[str, float]]:
    """Returns the medians with and without the runner, and their difference."""
    pairs = [
        (measure("-c", ported), measure("-m", "tf_util.legacy", "run", "-c", old))
        for _ in range(rounds)
    ]
    plain, runner = (
        {key: statistics.median(run[key] for run in runs) for key in runs[0]}
        for runs in zip(*pairs)
    )
    return {"plain": plain, "runner": runner, "added": {k: runner[k] - plain[k] for k in plain}}


if __name__ == "__main__":
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 5
    print(json.dumps({name: compare(*texts, rounds) for name, texts in PROGRAMS.items()}))
