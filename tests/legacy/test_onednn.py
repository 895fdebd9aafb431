"""Only a large training step gets oneDNN's kernels, and it computes the same with them."""

import json
import platform

import numpy as np
import pytest

from tests.legacy.runner import needs_extra, run_source, tf_util, write

pytestmark = [
    needs_extra,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="the switch is found only on x86-64"),
]

OUR_CHOICE = {"TF_ENABLE_ONEDNN_OPTS": None, "TF_UTIL_CHOOSES_ONEDNN": None}

PROGRAM = """
import json, threading
import numpy as np, tensorflow as tf

random = np.random.RandomState(0)
x = tf.placeholder(tf.float32, [None, 12, 12, 3])
w = tf.constant(random.randn(3, 3, 3, 8), tf.float32)
images = random.randn(16, 12, 12, 3)
sess = tf.Session()

def run(name, batch, with_gradient=True, w=w):
    if w.shape.rank == 2:
        y = tf.square(tf.matmul(tf.reshape(x, [-1, 432]), w))
    else:
        y = tf.nn.relu(tf.nn.conv2d(x, w, [1, 2, 2, 1], "SAME"))
    fetch = tf.gradients(y, w)[0] if with_gradient else y
    sess.run(fetch, {x: images[:batch]})
    metadata, options = tf.RunMetadata(), tf.RunOptions(output_partition_graphs=True)
    value = sess.run(fetch, {x: images[:batch]}, options, metadata)
    found[name] = "_Mkl" in str(metadata.partition_graphs), value.ravel().tolist()

found = {}
run("training", 16)
run("acting", 16, with_gradient=False)
run("one image", 1)
for width in 1024, 4096:
    run(f"{width} units", 16, w=tf.ones([432, width]))
worker = threading.Thread(target=run, args=["beside a thread", 16])
worker.start()
worker.join()
print(json.dumps(found))
"""


@pytest.mark.parametrize(("setting", "expected"), [(None, ["training", "4096 units"]), ("0", [])])
def test_which_calls_get_onednn(tmp_path, setting, expected):
    env = {**OUR_CHOICE, "TF_ENABLE_ONEDNN_OPTS": setting}
    found = json.loads(run_source(tmp_path, PROGRAM, env=env).stdout)
    moved = "TensorFlow may have moved its oneDNN flag: see tf_util/_internal/native.py."
    assert [name for name, (has_onednn, _) in found.items() if has_onednn] == expected, moved
    np.testing.assert_allclose(found["training"][1], found["beside a thread"][1], atol=1e-3)


OTHER_CALLERS = """
import json, sys
import numpy as np, tensorflow as tf
import tf_util as U
from tf_util._internal.native import onednn_switch

x = tf.placeholder(tf.float32, [None, 12, 12, 3])
w = tf.ones([3, 3, 3, 8])
y = tf.nn.conv2d(x, w, [1, 1, 1, 1], "VALID")
# This runs within the first call, which is when the switch counts.
is_on = tf.py_func(lambda: onednn_switch().value, [], tf.bool)
outputs = [is_on, tf.gradients(y, w)[0]]
images = np.ones([16, 12, 12, 3])
if sys.argv[1] == "function":
    tf.InteractiveSession()
    call = U.function([x], outputs)
    first, second = call(images), call(images)
else:
    import keras

    call = keras.backend.function([x], outputs)
    first, second = call([images]), call([images])
print(json.dumps([bool(first[0]), bool(second[0]), np.unique(second[1]).tolist()]))
"""


@pytest.mark.parametrize(
    ("caller", "keras"), [("function", "auto"), ("keras", "auto"), ("keras", "tf")]
)
def test_functions_and_keras_get_onednn_too(tmp_path, caller, keras):
    write(tmp_path, {"main.py": OTHER_CALLERS})
    result = tf_util("run", f"--keras={keras}", "main.py", caller, cwd=tmp_path, env=OUR_CHOICE)
    # Each weight meets a pixel of 1 at 10 by 10 places in each of 16 images.
    assert json.loads(result.stdout) == [True, False, [16 * 10 * 10]]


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
    assert run_source(tmp_path, REPEATED, env=OUR_CHOICE).stdout == "1\n"
