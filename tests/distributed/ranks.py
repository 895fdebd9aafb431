"""Work for two MPI ranks. Each writes what it saw to `FOLDER/<rank>.json`."""

import json
import sys
from pathlib import Path

import numpy as np

import tf_util as U
from tf_util.core.backend import tf

FEATURES = np.random.RandomState(0).standard_normal((8, 3)).astype(np.float32)
ROWS = np.array([0, 0, 1, 3, 3, 3, 0, 1])


def train(rank, size, average):
    """Returns the weights after five steps on this rank's share of one batch."""
    with tf.Graph().as_default(), U.make_session(rank):
        table = tf.get_variable("table", initializer=np.random.randn(4).astype(np.float32))
        weights = tf.get_variable("weights", initializer=np.random.randn(3))
        tf.get_variable("unused", initializer=1.0)
        linear = tf.cast(tf.reduce_sum(FEATURES[rank::size] * weights, axis=1), tf.float32)
        loss = tf.reduce_mean(tf.square(linear + tf.gather(table, ROWS[rank::size]) - 1))
        optimizer = tf.train.GradientDescentOptimizer(0.05)
        pairs = optimizer.compute_gradients(loss)
        if average:
            U.average_gradients(pairs)
        step = U.function([], [], updates=optimizer.apply_gradients(pairs))
        U.initialize()
        if average:
            U.broadcast_variables()
        for _ in range(5):
            step()
        return U.GetFlat(tf.trainable_variables())().tolist()


def uneven_gradients(rank):
    with tf.Graph().as_default(), U.make_session(0):
        a, b = tf.get_variable("a", [2], tf.float16), tf.get_variable("b", [])
        pairs = [(tf.constant([4, 6], tf.float16) if rank else None, a), (None, b)]
        is_same_list = U.average_gradients(pairs) is pairs
        return [is_same_list, U.eval(pairs[0][0]).tolist(), pairs[1][0]]


def message(call):
    try:
        call()
    except ValueError as error:
        return str(error)


def other_models(rank):
    with tf.Graph().as_default():
        v = tf.get_variable("v", [rank + 1])
        return U.average_gradients([(v, v)])


def work(rank, size):
    seen = {
        "shared": train(rank, size, average=True),
        "alone": train(0, 1, average=False),
        "uneven": uneven_gradients(rank),
        "gathered": U.all_gather([rank, 10 * rank]).tolist(),
        "other shapes": message(lambda: U.all_gather(np.zeros(rank))),
        "other models": message(lambda: other_models(rank)),
        "wrong rank": message(lambda: U.init_processes(1 - rank, size, print)),
    }
    Path(sys.argv[1], f"{rank}.json").write_text(json.dumps(seen))


if __name__ == "__main__":
    U.init_processes(U.process_rank(), U.process_count(), work)
