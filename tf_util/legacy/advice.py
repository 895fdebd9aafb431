"""What to do about each old name that the runner cannot supply."""

from __future__ import annotations

_ON_TF115 = "or run the program on TensorFlow 1.15 with Python 3.7"
_GYM_SITE = "The gym scoreboard has closed; remove the call"

# The longest matching prefix applies.
_ALTERNATIVES = {
    "tensorflow": f"Look up its successor in TensorFlow's migration guide, {_ON_TF115}",
    "tensorflow.contrib": f"Copy its code from TensorFlow 1.15 into the program, {_ON_TF115}",
    "tensorflow.contrib.cudnn_rnn": "Use tf.nn.rnn_cell.LSTMCell or tf.keras.layers.LSTM",
    "tensorflow.contrib.distribute": "Use tf.distribute",
    "tensorflow.contrib.distributions": "Build it from tensorflow_probability's parts",
    "tensorflow.contrib.eager": "Use tf.enable_eager_execution, tf.GradientTape and tf.function",
    "tensorflow.contrib.graph_editor": "Use tf.import_graph_def with an input_map",
    "tensorflow.contrib.image": "Use tf.image",
    "tensorflow.contrib.layers": "Use tf.layers, or tf.feature_column for feature columns",
    "tensorflow.contrib.learn": "Use tf.keras, or tf.train.MonitoredTrainingSession",
    "tensorflow.contrib.legacy_seq2seq": "Use tf.nn.static_rnn with a cell of tf.nn.rnn_cell",
    "tensorflow.contrib.lookup": "Use tf.lookup",
    "tensorflow.contrib.opt": "Use an optimizer of tf.train or tf.keras.optimizers",
    "tensorflow.contrib.rnn": "Use tf.nn.rnn_cell.LSTMCell or GRUCell, or subclass RNNCell",
    "tensorflow.contrib.seq2seq": "Use tf.nn.dynamic_rnn or tf.nn.raw_rnn",
    "tensorflow.contrib.summary": "Use tf.summary with tf.summary.FileWriter",
    "tensorflow.contrib.tensorboard": "Use tensorboard.plugins",
    "tensorflow.contrib.tpu": "Use tf.tpu",
    "tensorflow.estimator": "Estimators ended with TensorFlow 2.15. Install that, or use tf.keras",
    "tensorflow.examples": "Use tf.keras.datasets",
    "tensorflow.keras": "Look up its successor in the tf-keras documentation",
    "tensorflow.keras.wrappers": "Use the scikeras package",
    "tensorflow.models": "Copy the file from the tensorflow/models repository into the program",
    "tensorflow.python": "That path was private. Use the public name under `tf.`",
    "keras": "Look up its successor in the tf-keras documentation",
    "gym.benchmark_spec": "List the environment ids in the program",
    "gym.benchmarks": "List the environment ids in the program",
    "gym.envs.algorithmic": "Use the gym-algorithmic package",
    "gym.envs.atari": "Install ale-py, and make the game by its id with gym.make",
    "gym.envs.classic_control.rendering": "Draw with pygame, or copy that file from gym 0.21",
    "gym.envs.robotics": "Use the gymnasium-robotics package",
    "gym.scoreboard": _GYM_SITE,
    "gym.upload": _GYM_SITE,
    "gym.wrappers.ToDiscrete": "Write a gym.ActionWrapper",
    "asyncio.coroutine": "Use `async def`",
    "platform.dist": "Use the distro package",
    "platform.linux_distribution": "Use the distro package",
    "scipy.misc.imread": "Use imageio.imread",
    "scipy.misc.imresize": "Use PIL.Image.resize or cv2.resize",
    "scipy.misc.imsave": "Use imageio.imwrite",
    "scipy.misc.logsumexp": "Use scipy.special.logsumexp",
}

ROOTS = frozenset(name.partition(".")[0] for name in _ALTERNATIVES) - {"tensorflow", "keras"}


def knows(name: str) -> bool:
    """Whether a dotted name outside TensorFlow and Keras is one that is known to be gone."""
    return name.partition(".")[0] in ROOTS and _alternative(name) is not None


def explain(name: str) -> str:
    """Returns the error message for a dotted name that cannot be supplied."""
    alternative = _alternative(name) or "Check its spelling, or use its successor in that library"
    return f"tf-util cannot supply {name}. {alternative}."


def _alternative(name: str) -> str | None:
    while name and name not in _ALTERNATIVES:
        name = name.rpartition(".")[0]
    return _ALTERNATIVES.get(name)
