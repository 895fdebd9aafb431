"""`function` and the runner's cache against `Session.run`, on random graphs.

Each seed builds a graph and a script of calls. The script runs in three new sessions, once by each
way of calling, and every value and error must agree. The graphs have no races: each variable is
updated after all that reads it, and at most one op can fail in a call.
"""

import contextlib
import itertools
import os
import random
import signal
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
from tensorflow.python.ops.data_flow_ops import StagingArea

import tf_util as U
from tests.graph.comparison import assert_same_outcome, outcome
from tf_util._internal.backend import tf, tf2
from tf_util._internal.calls import routes
from tf_util.legacy import run_cache

# Enough for the cache to prepare a call, and then to try both routes and settle on one.
CALLS = run_cache.RUNS_BEFORE_PREPARING + 2 * routes._TRIAL_CALLS + 6
FAILING = 13.0


def negate(value):
    return -value


@contextlib.contextmanager
def control_flow(v2):
    switches = [tf.disable_control_flow_v2, tf.enable_control_flow_v2]
    before = tf.control_flow_v2_enabled()
    switches[v2]()
    try:
        yield
    finally:
        switches[before]()


class RandomGraph:
    """Chains random steps, each a function of a vector, and offers several sets of fetches."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.x, self.flag = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.bool, [])
        self.variables = [tf.Variable(0.5, use_resource=kind) for kind in (False, True)]
        self.beside = []  # Ops that must run in the same call.
        self.branch_tensors = []
        plain = self.step(self.guard(self.x), depth=2)  # At this depth there is no control flow.
        middle = self.step(plain, depth=0)
        before_waiting = list(self.branch_tensors)
        end = self.step(self.step(self.waiting(middle), depth=0), depth=0)
        with tf.control_dependencies([end]):
            updates = [v.assign_add(tf.tanh(tf.reduce_sum(end))).op for v in self.variables]
        self.fetch_sets = [[plain], [middle], [end, {"x": self.x}, *self.beside, *updates]]
        # Fetched alone, a tensor that comes after a queue would wait forever for its item.
        alone = before_waiting if self.beside else self.branch_tensors
        self.fetch_sets += [[tensor + 1] for tensor in alone[:1]]

    def guard(self, x):
        def refuse(value):
            if FAILING in value:
                raise ValueError("unlucky")
            return value

        return self.random.choice(
            [
                lambda: x,
                lambda: x + 0 * tf.check_numerics(1 / (x - FAILING), "unlucky"),
                lambda: tf.reshape(tf.py_func(refuse, [x], tf.float32), [-1]),
            ]
        )()

    def waiting(self, x):
        """Passes `x` through a queue or a staging area, or returns it."""
        kind = self.random.choice([None, None, "queue", "staging"])
        if kind is None:
            return x
        if kind == "queue":
            queue = tf.FIFOQueue(1, tf.float32)
            self.beside.append(queue.enqueue(x))
            return tf.reshape(queue.dequeue(), [-1])
        area = StagingArea([tf.float32])
        # A `get` holds its thread, so without this order it can hang `Session.run` itself.
        with tf.control_dependencies([area.put([x])]):
            return tf.reshape(area.get(), [-1])

    def step(self, x, depth, in_function=False):
        def inner(value, in_function=in_function):
            return self.step(value, depth + 1, in_function)

        def cond():
            v2 = in_function or self.random.random() < 0.5 if depth == 0 else None

            def branch():
                result = inner(x, in_function or bool(v2)) * 2
                if v2 is False:
                    self.branch_tensors.append(result)  # Dead whenever the other branch is taken.
                return result

            with contextlib.nullcontext() if v2 is None else control_flow(v2):
                return tf.cond(self.flag, branch, lambda: x - 1)

        def loop():
            v2 = self.random.random() < 0.5 if depth == 0 else None
            with contextlib.nullcontext() if v2 is None else control_flow(v2):
                return tf.while_loop(
                    lambda i, _: i < 3,
                    lambda i, y: (i + 1, tf.reshape(inner(y, in_function or bool(v2)), [-1])),
                    (0, x),
                    parallel_iterations=1,
                )[1]

        def call():
            with control_flow(True):
                return tf2.function(lambda y: inner(y, True), autograph=False)(x)

        def variable():
            return x * (self.variables[1] if in_function else self.random.choice(self.variables))

        def noise():
            with tf.control_dependencies([x]):  # Keeps the draws of a loop in order.
                draw = self.random.choice([tf.random_uniform, tf.random_normal])
                return x + draw(tf.shape(x), seed=self.random.randrange(1, 100))

        def python():
            return tf.reshape(tf.py_func(negate, [x], tf.float32), [-1])

        leaves = [noise, noise, noise, variable, variable, python, lambda: tf.tanh(x * 1e-20 * x)]
        return self.random.choice([cond, loop, call] * 4 * (depth < 2) + leaves)()

    def script(self):
        """Returns (index of a fetch set, values to feed, whether to pass options) for each call."""
        order = [*range(len(self.fetch_sets))] * CALLS
        self.random.shuffle(order)
        draw = self.random.random
        rows = [[FAILING if draw() < 0.05 else draw(), draw() * 1e-10] for _ in order]
        return [(index, [row, draw() < 0.7], draw() < 0.05) for index, row in zip(order, rows)]


def by_session_run(sess, inputs, fetches, run=run_cache._plain_run):
    return lambda *values, **keywords: run(sess, fetches, dict(zip(inputs, values)), **keywords)


def by_cache(sess, inputs, fetches):
    return by_session_run(sess, inputs, fetches, run_cache._cached_run)


def by_function(sess, inputs, fetches):
    f = U.function(inputs, fetches)
    return lambda *values, **keywords: f(*values, sess=sess, **keywords)


def open_session(threads, **options):
    config = tf.ConfigProto(
        inter_op_parallelism_threads=threads, use_per_session_threads=True, **options
    )
    return tf.Session(config=config)


@pytest.fixture(autouse=True)
def calling_thread_always_wins(monkeypatch):
    """Stops the trial's clock from deciding what is tested: each reading comes sooner."""
    readings = (1 - 1 / count for count in itertools.count(1000))
    monkeypatch.setattr(routes, "time", SimpleNamespace(perf_counter=readings.__next__))


def check_random_graph(seed):
    threads = 1 if seed % 2 else 3
    tf.set_random_seed(seed)
    built = RandomGraph(seed)
    script, initialize = built.script(), tf.global_variables_initializer()
    # All are built first, as `function` adds an op.
    ways = [by_session_run, by_function, by_cache]
    sessions = [open_session(threads) for _ in ways]
    calls = [
        [way(sess, [built.x, built.flag], fetches) for fetches in built.fetch_sets]
        for way, sess in zip(ways, sessions)
    ]
    for sess in sessions:
        sess.run(initialize)
    for index, values, with_options in script:
        keywords = {"options": tf.RunOptions()} if with_options else {}
        expected, *others = (outcome(each[index], *values, **keywords) for each in calls)
        for actual in others:
            if isinstance(expected, tf.errors.OpError):  # The rest holds a Python traceback.
                assert (type(actual), actual.op) == (type(expected), expected.op)
                assert actual.message.splitlines()[0] == expected.message.splitlines()[0]
            else:
                assert_same_outcome(actual, expected)
    for sess in sessions:
        sess.close()


@pytest.mark.parametrize("first_seed", range(12))
def test_values_and_errors_on_random_graphs(first_seed, full):
    for seed in range(first_seed, 240 if full else 12, 12):
        with tf.Graph().as_default():
            check_random_graph(seed)


every_way = pytest.mark.parametrize("way", [by_session_run, by_function, by_cache])
every_size = pytest.mark.parametrize("threads", [1, 3])


@every_way
@every_size
@pytest.mark.parametrize("in_function", [False, True])
def test_ctrl_c_in_python_code_reaches_the_caller(graph, way, threads, in_function):
    def interrupt_if(wanted):
        if wanted:
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.05)
        return wanted

    def build(wanted):
        return tf.py_func(interrupt_if, [wanted], tf.bool)

    wanted = tf.placeholder(tf.bool, [])
    result = (tf2.function(build, autograph=False) if in_function else build)(wanted)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with open_session(threads) as sess:
            call = way(sess, [wanted], [result])
            assert [call(False) for _ in range(CALLS)] == [[False]] * CALLS
            with pytest.raises(KeyboardInterrupt):
                call(True)
            assert call(False) == [False]
    finally:
        signal.signal(signal.SIGINT, previous)


def long_loop():
    count = tf.placeholder(tf.int64, [])
    return count, tf.while_loop(lambda i: i < count, lambda i: i + 1, [np.int64(0)])


def full_queue():
    count = tf.placeholder(tf.int64, [])
    items = tf.zeros([tf.minimum(count, 3)])
    return count, tf.FIFOQueue(2, tf.float32, [[]]).enqueue_many(items)


@every_way
@every_size
@pytest.mark.parametrize("build", [long_loop, full_queue])
def test_closing_the_session_cancels_a_call(graph, way, threads, build):
    count, fetch = build()
    sess = open_session(threads)
    call = way(sess, [count], [fetch])
    for _ in range(CALLS):
        call(0)
    closer = threading.Timer(0.2, sess.close)
    closer.start()
    with pytest.raises(tf.errors.CancelledError):
        call(10**12)
    closer.join()
    with pytest.raises(RuntimeError, match="closed Session"):
        call(0)


@every_way
@pytest.mark.parametrize("build", [long_loop, full_queue])
def test_a_timeout_stops_a_call(graph, way, build):
    count, fetch = build()
    with open_session(1, operation_timeout_in_ms=500) as sess:
        call = way(sess, [count], [fetch])
        for _ in range(CALLS):
            call(0)
        with pytest.raises(tf.errors.DeadlineExceededError):
            call(10**12)


@every_way
@every_size
def test_a_dead_tensor_is_an_error_and_a_stream_in_a_function_never_repeats(graph, way, threads):
    flag, inside = tf.placeholder(tf.bool, []), []
    with control_flow(v2=False):
        tf.cond(flag, lambda: inside.append(tf.ones([]) * 2) or inside[0], lambda: 0.0)
    noise = tf2.function(lambda: tf.random_uniform([], dtype=tf.float64, seed=1), autograph=False)()
    with open_session(threads) as sess:
        branch, draw = way(sess, [flag], [inside[0] + 1]), way(sess, [], [noise])
        assert [branch(True) for _ in range(CALLS)] == [[3]] * CALLS
        with pytest.raises(tf.errors.InvalidArgumentError):
            branch(False)
        mixed = [x for _ in range(CALLS) for x in draw() + run_cache._plain_run(sess, [noise])]
        assert len(set(mixed)) == 2 * CALLS
