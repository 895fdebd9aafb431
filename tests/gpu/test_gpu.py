"""What needs a real GPU. Each check has its own process, which is the first to use the device."""

import json

import pytest

import tf_util as U
from tests.support import run_python

pytestmark = pytest.mark.skipif(not U.get_available_gpus(), reason="needs an NVIDIA GPU")

PRELUDE = """
import json, multiprocessing, subprocess
import numpy as np, tensorflow.compat.v1 as tf, tf_util as U
tf.disable_eager_execution()

def used_fractions():
    query = ["nvidia-smi", "--query-gpu=memory.used,memory.total", "--format=csv,noheader,nounits"]
    rows = subprocess.check_output(query, text=True).splitlines()
    return np.array([np.divide(*map(float, row.split(","))) for row in rows])

def gpus_of(sess):
    return [d.name.partition("/task:0")[2] for d in sess.list_devices() if d.device_type == "GPU"]
"""
OUR_SETTINGS = {"TF_FORCE_GPU_ALLOW_GROWTH": None, "TF_UTIL_DEFAULT_GROWTH": None}


def answer(program, **env):
    """Runs a program that sets `answer`, and returns that."""
    code = f"{PRELUDE}\n{program}\nprint(json.dumps(answer))"
    return json.loads(run_python(code, env={**OUR_SETTINGS, **env}).stdout.splitlines()[-1])


LOOP_THEN_SESSION = """
before = used_fractions()
with tf.device("/gpu:0"):
    total = tf.scan(lambda a, row: a + row, tf.random_normal([4, 4]))
U.make_session().run(total)
answer = (used_fractions() - before).max()
"""


def test_memory_grows_although_a_loop_was_built_first():
    assert answer(LOOP_THEN_SESSION) < 0.3


def test_the_user_can_turn_growth_off():
    assert answer(LOOP_THEN_SESSION, TF_FORCE_GPU_ALLOW_GROWTH="false") > 0.3


def test_listing_claims_no_memory_and_agrees_with_a_session():
    claimed, listed, in_session = answer("""
before, listed = used_fractions(), U.available_gpus()
answer = [(used_fractions() - before).max(), listed, gpus_of(U.make_session())]
""")
    assert listed, 'TensorFlow sees no GPU. Run `pip install ".[cuda]"`.'
    assert claimed < 0.05 and listed == in_session


@pytest.mark.parametrize("count", [0, 1])
def test_a_session_has_the_devices_that_tf_config_shows(count):
    assert answer(f"""
config = tf.config.experimental
config.set_visible_devices(config.list_physical_devices("GPU")[::-1][:{count}], "GPU")
answer = [len(U.available_gpus()), len(gpus_of(U.make_session()))]
""") == [count, count]


def test_the_fast_path_equals_session_run():
    plain, fast = answer("""
with tf.device("/gpu:0"):
    x, training = tf.placeholder(tf.float32, [None, 4]), tf.placeholder(tf.bool, [])
    hidden = tf.tanh(U.dense(x, 8, "hidden", tf.glorot_uniform_initializer(1)))
    hidden = tf.cond(training, lambda: tf.nn.dropout(hidden, rate=0.5, seed=2), lambda: hidden)
    loss = U.mean(U.dense(hidden, 1, "out", tf.glorot_uniform_initializer(3)) ** 2)
    with tf.control_dependencies([loss]):
        train = tf.train.AdamOptimizer(0.01).minimize(loss)
rows, step = np.random.RandomState(0).randn(40, 5, 4), U.function([x, training], [loss, train])
answer = []
for call in lambda *v: U.eval([loss, train], dict(zip([x, training], v))), step:
    with U.make_session():
        U.initialize()
        answer.append([float(call(row, index % 2 == 0)[0]) for index, row in enumerate(rows)])
""")
    assert fast == pytest.approx(plain, rel=1e-5)


def test_returns_keep_the_digits_of_float32():
    error = answer("""
reward = np.random.RandomState(0).uniform(0.5, 1.5, (32, 1000)).astype(np.float32)
exact = np.flip(np.cumsum(np.flip(reward * 0.99 ** np.arange(1000), 1), 1), 1)
exact /= 0.99 ** np.arange(1000)
with tf.device("/gpu:0"):
    x = tf.placeholder(tf.float32, reward.shape)
    result = U.discounted_return(x, [1000] * 32, 0.99)
answer = abs(U.make_session().run(result, {x: reward}) / exact - 1).max()
""")
    assert error < 1e-5


def test_a_worker_forked_after_the_gpu_was_used_is_told():
    assert "spawn" in answer("""
def work():
    try:
        U.make_session()
    except RuntimeError as error:
        return str(error)

tf.Session().run(tf.random_normal([2]))
with multiprocessing.get_context("fork").Pool(1) as pool:
    answer = pool.apply_async(work).get(timeout=120)
""")


@pytest.mark.parametrize("example", ["dqn", "es"])
def test_an_example_trains(example, tmp_path):
    flags = ["--total_steps=3000", "--eval_episodes=2", f"--logdir={tmp_path}"]
    run_python(["-m", f"tf_util.examples.{example}", *flags], env=OUR_SETTINGS, timeout=900)
    assert list(tmp_path.rglob("events.out.tfevents.*"))
