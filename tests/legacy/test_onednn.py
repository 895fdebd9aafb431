"""Only a large training step gets oneDNN's kernels, and it computes the same with them."""

import json
import platform

import pytest

from tests.legacy.runner import needs_extra, run_source, tf_util, write

pytestmark = [
    needs_extra,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="the switch is found only on x86-64"),
]

OUR_CHOICE = {"TF_ENABLE_ONEDNN_OPTS": None, "TF_UTIL_CHOOSES_ONEDNN": None, "ONEDNN_VERBOSE": "1"}
MOVED = "TensorFlow may have moved its oneDNN flag: see tf_util/_internal/native.py."

CHOICES = """
import ctypes, threading
import numpy as np, tensorflow as tf

x = tf.placeholder(tf.float32, [None, 12, 12, 3])
sess = tf.Session()

def convolution():
    w = tf.Variable(tf.ones([3, 3, 3, 8]))
    return tf.nn.relu(tf.nn.conv2d(x, w, [1, 2, 2, 1], "SAME")), w

def dense(width):
    w = tf.Variable(tf.ones([432, width]))
    return tf.square(tf.nn.xw_plus_b(tf.reshape(x, [-1, 432]), w, tf.ones(width))), w

def run(name, fetch, batch=16):
    sess.run([w.initializer for w in sess.graph.get_collection("variables")])
    print("call", name, flush=True)
    sess.run(fetch, {x: np.ones([batch, 12, 12, 3])})
    ctypes.CDLL(None).fflush(None)

run("training", tf.gradients(*convolution()))
run("acting", convolution()[0])
run("one image", tf.gradients(*convolution()), batch=1)
run("narrow", tf.gradients(*dense(1024)))
run("wide", tf.gradients(*dense(4096)))
y, w = convolution()
branch = tf.cond(tf.size(x) > 0, lambda: tf.nn.relu(y + 1), lambda: y)
run("ReLU in a branch", tf.gradients(branch, w))
worker = threading.Thread(target=run, args=["beside a thread", tf.gradients(*convolution())])
worker.start()
worker.join()
"""


def ran_onednn(output):
    """With `ONEDNN_VERBOSE`, oneDNN prints a line for each kernel that it runs."""
    return any(
        f",exec,cpu,{kind}," in output for kind in ("convolution", "matmul", "inner_product")
    )


@pytest.mark.parametrize(("setting", "expected"), [(None, ["training", "wide"]), ("0", [])])
def test_which_calls_get_onednn(tmp_path, setting, expected):
    env = {**OUR_CHOICE, "TF_ENABLE_ONEDNN_OPTS": setting}
    calls = run_source(tmp_path, CHOICES, env=env).stdout.split("call ")[1:]
    assert len(calls) == 7
    assert [call.splitlines()[0] for call in calls if ran_onednn(call)] == expected, MOVED


CALLERS = """
import json, sys
import numpy as np, tensorflow as tf

x = tf.placeholder(tf.float32, [None, 12, 12, 3])
w, b = tf.Variable(tf.ones([3, 3, 3, 8])), tf.Variable(tf.zeros(8))
layer = lambda: tf.nn.bias_add(tf.nn.conv2d(x, w, [1, 1, 1, 1], "VALID"), b)
y = tf.nn.relu(layer())
outputs = [tf.reduce_mean(y), tf.reduce_mean(tf.nn.relu6(layer() * 1.0)), *tf.gradients(y, w)]
sess = tf.InteractiveSession()
if sys.argv[1] == "run":
    call = lambda images: sess.run(outputs, {x: images})
elif sys.argv[1] == "function":
    import tf_util

    call = tf_util.function([x], outputs)
else:
    import keras

    model = keras.Sequential([keras.layers.Activation("linear", input_shape=[1024])])
    rows = np.random.rand(80, 1024).astype("float32")
    assert (model.predict(rows) == rows).all()  # tf-keras starts threads to join the batches.
    function = keras.backend.function([x], outputs)
    call = lambda images: function([images])
sess.run(tf.global_variables_initializer())
images = np.ones([16, 12, 12, 3])
found = [np.unique(value).tolist() for value in call(images)]
images[0, 0, 0, 0] = np.nan
found.append(np.isnan(call(images)[:2]).tolist())
json.dump(found, open("found.json", "w"))
"""


@pytest.mark.parametrize(
    ("caller", "keras"), [("run", "auto"), ("function", "auto"), ("keras", "auto"), ("keras", "tf")]
)
def test_each_way_to_train_gets_onednn_and_still_shows_nan(tmp_path, caller, keras):
    write(tmp_path, {"main.py": CALLERS})
    result = tf_util("run", f"--keras={keras}", "main.py", caller, cwd=tmp_path, env=OUR_CHOICE)
    assert ran_onednn(result.stdout), MOVED
    # A unit sums 27 ones, and each weight meets a one at 10 by 10 places in each of 16 images.
    expected = [[27], [6], [16 * 10 * 10], [True, True]]
    assert json.loads((tmp_path / "found.json").read_text()) == expected


REPEATED = """
import numpy as np, tensorflow as tf

random = np.random.RandomState(0)
x = tf.placeholder(tf.float32, [None, 12, 12, 3])
w = tf.constant(random.randn(3, 3, 3, 8), tf.float32)
gradient = tf.gradients(tf.square(tf.nn.conv2d(x, w, [1, 1, 1, 1], "SAME")), w)[0]
images = random.randn(16, 12, 12, 3)
sess = tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=1))
print(len({sess.run(gradient, {x: images}).tobytes() for _ in range(50)}))
"""


def test_a_call_keeps_its_kernels_on_every_route(tmp_path):
    env = {**OUR_CHOICE, "ONEDNN_VERBOSE": None}
    assert run_source(tmp_path, REPEATED, env=env).stdout == "1\n"
