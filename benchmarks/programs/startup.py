"""Times an interpreter that imports gym and TensorFlow: `python startup.py ours|peer`.

Ours runs under `tf-util run`. The peer is the nearest program that plain Python can run.
"""

import json
import os
import subprocess
import sys
import time

_SESSION = "tf.Session().run(tf.constant(1))"
ARGUMENTS = {
    "ours": ["-m", "tf_util.legacy", "run", "-c", f"import gym, tensorflow as tf; {_SESSION}"],
    "peer": ["-c", f"import gym, tensorflow.compat.v1 as tf; tf.disable_v2_behavior(); {_SESSION}"],
}

if __name__ == "__main__":
    os.environ["TF_USE_LEGACY_KERAS"] = "1"  # As the runner does; Keras 3 takes longer to load.
    start = time.perf_counter()
    subprocess.run([sys.executable, *ARGUMENTS[sys.argv[1]]], check=True)
    print(json.dumps({"seconds": time.perf_counter() - start}))
