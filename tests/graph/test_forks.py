import pytest

from tests.support import run_python

PROGRAM = """
import multiprocessing, numpy as np, tensorflow.compat.v1 as tf, tf_util as U

def work(size, **options):
    with tf.Graph().as_default(), U.make_session(**options):
        x = tf.placeholder(tf.float32, [size, size])
        total = U.function([x], U.sum(U.dense(x, size, "d", tf.ones_initializer())))
        U.initialize()
        return total(np.ones((size, size))).item() == size**3

work(256, num_cpu={threads})
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map_async(work, [{size}] * 2).get(timeout=60))
"""


@pytest.mark.parametrize("threads", [1, 2])
def test_workers_forked_after_a_session_exists(threads):
    result = run_python(PROGRAM.format(threads=threads, size=256))
    assert result.stdout == "[True, True]\n"
    assert "can hang" not in result.stderr
