"""Route choice: by the allow-list, and then on a fake clock."""

from types import SimpleNamespace

import pytest

import tf_util as U
from tf_util._internal.backend import tf, tf2
from tf_util._internal.calls import routes
from tf_util._internal.calls.allow_list import ALLOWED_OPS, reachable_op_types
from tf_util._internal.inspection import ops_needed_by


def fake_routes(monkeypatch, pool_seconds, inline_seconds, op_type="Switch", has_timeout=False):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(routes, "time", SimpleNamespace(perf_counter=lambda: clock.now))

    def route(name):
        def call(arrays):
            clock.now += pool_seconds if name == "pool" else inline_seconds
            return name

        return call

    native = SimpleNamespace(
        has_timeout=has_timeout,
        has_one_thread=False,
        route=lambda on_calling_thread: route("inline" if on_calling_thread else "pool"),
        callable_route=lambda: route("callable"),
    )
    op = SimpleNamespace(type=op_type, graph=tf.Graph())
    fetches = SimpleNamespace(tensors=[], needed_ops=lambda: [op])
    return routes.Routes(native, fetches, None, has_onednn=False)


@pytest.mark.parametrize(
    ("pool_seconds", "inline_seconds", "chosen", "ever_inline"),
    [(2e-4, 2e-5, "inline", True), (3e-3, 5e-3, "pool", True), (0.1, 0.01, "pool", False)],
)
def test_the_quicker_route_wins_and_heavy_calls_never_leave_the_pool(
    monkeypatch, pool_seconds, inline_seconds, chosen, ever_inline
):
    table = fake_routes(monkeypatch, pool_seconds, inline_seconds)
    taken = [table[3](()) for _ in range(40)]
    assert taken[-10:] == [chosen] * 10
    assert ("inline" in taken) == ever_inline
    assert table[12](()) == "pool"  # Larger data is judged afresh.


@pytest.mark.parametrize(
    "reason", [{"op_type": "SomeCustomOp"}, {"op_type": "Unstage"}, {"has_timeout": True}]
)
def test_unknown_ops_and_timeouts_stay_in_the_pool(monkeypatch, reason):
    table = fake_routes(monkeypatch, 2e-4, 2e-5, **reason)
    assert {table[3](()) for _ in range(40)} == {"pool"}


def test_only_a_plain_graph_with_small_feeds_gets_a_callable(monkeypatch):
    table = fake_routes(monkeypatch, 2e-4, 2e-5, "MatMul")
    last = [[table[scale](()) for _ in range(40)][-1] for scale in (3, 20)]
    assert last == ["callable", "inline"]


def not_allowed(*fetches):
    ops = ops_needed_by([getattr(fetch, "op", fetch) for fetch in fetches])
    return reachable_op_types(ops[0].graph, ops) - ALLOWED_OPS


@pytest.mark.parametrize("optimizer", ["Adam", "RMSProp", "GradientDescent", "Adagrad", "Adadelta"])
def test_an_ordinary_network_may_use_the_calling_thread(graph, variable_kind, optimizer):
    images, training = tf.placeholder(tf.uint8, [None, 8, 8, 1]), tf.placeholder(tf.bool, [])
    x = U.flattenallbut0(tf.nn.relu(U.conv2d(tf.cast(images, tf.float32), 2, "conv")))
    x = tf.cond(training, lambda: tf.nn.dropout(x, rate=0.5), lambda: x)
    logits = U.dense(tf.tanh(x), 3, "out")
    action = U.categorical_sample_logits(logits)
    loss = U.mean(U.huber_loss(tf.one_hot(action, 3) * tf.nn.log_softmax(logits)))
    train = U.minimize_and_clip(getattr(tf.train, optimizer + "Optimizer")(0.1), loss, None)
    assert not_allowed(train, tf.summary.scalar("loss", loss)) == set()


@pytest.mark.skipif(tf.__version__.startswith("1."), reason="there, loops stay in the pool")
def test_the_returns_may_use_the_calling_thread(graph):
    x, length = tf.placeholder(tf.float32, [None, None]), tf.placeholder(tf.int64, [None])
    returns = [U.lambda_advantage(x, x, length, 0.9), U.fixed_step_return(x, x, length, 0.9, 3)]
    assert not_allowed(U.generalized_advantage(x, x, x, x, x, 0.9, 0.9), *returns) == set()


def test_ops_are_found_at_any_depth_of_functions_also_in_an_imported_graph(graph):
    inner = tf2.function(lambda x: tf.py_func(abs, [x], tf.float32), autograph=False)
    outer = tf2.function(lambda x: tf.cond(x > 0, lambda: x, lambda: inner(x)), autograph=False)
    result = outer(tf.placeholder(tf.float32, []))
    assert not_allowed(result) == {"PyFunc"}
    with tf.Graph().as_default():
        imported = tf.import_graph_def(graph.as_graph_def(), return_elements=[result.name])
        assert not_allowed(*imported) == {"PyFunc"}
