"""Tensors come from TensorFlow's own pool, as glibc's heap fragments under them."""

import sys

import pytest

from tests.legacy.runner import needs_extra, run_source

pytestmark = [needs_extra, pytest.mark.skipif(sys.platform != "linux", reason="only for glibc")]

PROGRAM = """
import tensorflow as tf

metadata, options = tf.RunMetadata(), tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE)
tf.Session().run(tf.random_normal([1000], name="noise"), options=options, run_metadata=metadata)
nodes = metadata.step_stats.dev_stats[0].node_stats
print(*{use.allocator_name for node in nodes if "noise" in node.node_name for use in node.memory})
"""


@pytest.mark.parametrize(("setting", "is_pooled"), [(None, True), ("0", False)])
def test_tensors_are_pooled_unless_the_user_says_otherwise(tmp_path, setting, is_pooled):
    env = {"TF_CPU_ALLOCATOR_USE_BFC": setting, "TF_ENABLE_ONEDNN_OPTS": None}
    allocators = run_source(tmp_path, PROGRAM, env=env).stdout.split()
    assert ["bfc" in name for name in allocators] == [is_pooled]
