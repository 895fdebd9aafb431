"""Long runs leave memory flat. Each is measured in a process of its own."""

import sys

import pytest

from tests.support import ROOT, run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

PRELUDE = """
import gc, os, pathlib, sys
import numpy as np
import tf_util as U
from tests.test_promises import Agent, tf

def megabytes_grown(step, warm_up, count):
    def resident():
        gc.collect()
        return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    for index in range(warm_up + count):
        if index == warm_up:
            before = resident()
        step(index)
    return (resident() - before) / 1e6
"""


def test_calls_and_dropped_graphs_leave_memory_flat(full, tmp_path):
    calls, graphs = (1_000_000, 200) if full else (30_000, 6)
    code = f"""
with tf.Graph().as_default(), U.make_session(0):
    x = tf.placeholder(tf.float32, [None, 4])
    act = U.function([x], U.dense(x, 64, "q"))
    U.initialize()
    rows = np.ones((7, 4), np.float32)
    print(megabytes_grown(lambda index: act(rows[: 1 + index % 7]), 2000, {calls}))

def build_use_and_drop(index):
    agent = Agent(pathlib.Path({str(tmp_path)!r}), 1, index % 2 == 0)
    with agent.graph.as_default():  # Makes a graph that stays alive plain to see.
        tf.constant(np.ones(1_000_000, np.float32))
    agent.use_every_helper()
    del agent
    gc.collect()

print(megabytes_grown(build_use_and_drop, 4, {graphs}))
"""
    # Left to itself, malloc keeps freed blocks of this size, by amounts that vary from run to run.
    env = {"MALLOC_MMAP_THRESHOLD_": "131072"}
    output = run_python(PRELUDE + code, cwd=ROOT, env=env, timeout=1200).stdout
    by_calls, by_graphs = map(float, output.split())
    assert by_calls < 2  # Keeping each result would take at least 300 bytes a call.
    assert by_graphs < 20  # Keeping each graph would take at least 4 MB.
