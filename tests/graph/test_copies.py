import numpy as np
import pytest

import tf_util as U
from tf_util.core.backend import tf

pytestmark = pytest.mark.usefixtures("sess", "variable_kind")


def make(scope, **values):
    with tf.variable_scope(scope):
        made = [
            tf.get_variable(name, initializer=value, trainable=name not in ("mean", "count"))
            for name, value in values.items()
        ]
    U.initialize()
    return made


def by_op(target, source, tau):
    U.eval(U.create_copy_op(source, target, tau))


def by_op_with_a_tensor(target, source, tau):
    by_op(target, source, tf.constant(tau))


@pytest.mark.parametrize("update", [U.soft_update, by_op, by_op_with_a_tensor])
@pytest.mark.parametrize(("tau", "expected"), [(0, [0, 4]), (0.25, [2, 7]), (1, [8, 16])])
def test_scopes_pair_by_relative_name(update, tau, expected):
    source = make("q", w=8.0, mean=16.0, count=3)
    target = make("q_target", count=0, mean=4.0, w=0.0)[::-1]
    update("q_target/", "q", tau)
    assert U.eval(target) == [*expected, 3]
    assert U.eval(source) == [8, 16, 3]


def test_lists_pair_by_position(sess):
    a, b = make("a", x=1.0, y=2.0), make("b", u=0.0, v=0.0)
    assert U.soft_update(b, a, 0.5) is None
    assert U.eval(b) == [0.5, 1]
    U.hard_update(b[::-1], "a")
    assert U.eval(b) == [2, 1]
    U.copy(sess, a, b)
    U.copy(sess, [], [])
    assert U.eval(b) == [1, 2]


def test_a_hard_copy_is_exact_and_float64_keeps_its_precision():
    make("a", w=np.float64(1e-30))
    (target,) = make("b", w=np.float64(np.inf))
    U.soft_update("b", "a", 1.0)
    assert U.eval(target) == 1e-30
    U.set_value(target, 1)
    U.soft_update("b", "a", 0.1)
    assert U.eval(target) == pytest.approx(0.9, abs=1e-15)


@pytest.mark.parametrize("inside", ["", "a"])
@pytest.mark.parametrize("kind", ["Adam", "RMSProp", "Adagrad", "Adadelta"])
def test_optimizer_state_is_left_out(kind, inside):
    (w,), target = make("a", w=1.0), make("b", w=0.0)
    with tf.variable_scope(inside or tf.get_variable_scope()):
        step = tf.train.create_global_step()
        for _ in range(2):
            getattr(tf.train, kind + "Optimizer")(0.1).minimize(w**2, step)
    U.initialize()
    U.eval(U.create_copy_op("a", "b"))
    assert U.eval(target) == [1]


def test_model_state_named_under_a_weight_is_copied():
    for scope, value in [("a", 1.0), ("b", 0.0)]:
        make(scope, kernel=value)
        state = make(scope + "/kernel", mean=value)
    U.hard_update("b", "a")
    assert U.eval(state) == [1]


def test_automatically_numbered_layers_pair_in_order():
    target = []
    for scope, numbers in [("q", [8, 9]), ("t", [10, 11])]:
        target = [make(f"{scope}/dense_{number}", w=float(number)) for number in numbers]
    U.hard_update("t", "q")
    assert U.eval(target) == [[8], [9]]


def test_a_target_nested_in_its_source():
    make("q", w=1.0)
    target = make("q/target", w=0.0)
    U.hard_update("q/target", "q")
    assert U.eval(target) == [1]


def test_variables_added_later_are_copied_too():
    make("a", w=1.0), make("b", w=0.0)
    U.hard_update("b", "a")
    make("a", late=2.0)
    late = make("b", late=0.0)
    U.hard_update("b", "a")
    assert U.eval(late) == [2]


def test_the_target_does_not_follow_later_changes():
    (source,) = make("a", w=np.ones(64, np.float32))
    target = tf.get_variable("b/w", [64], use_resource=True)
    U.hard_update("b", "a")
    U.eval(source.assign_add(tf.ones([64])))
    assert U.eval(target).max() == 1


def test_no_tau_adds_ops_after_the_first_call(graph):
    make("a", w=1.0)
    target = make("b", w=0.0)
    U.soft_update("b", "a", 0.5)
    graph.finalize()
    for tau in [0.1, np.float32(0.2), 1, 0]:
        U.soft_update("b", "a", tau)
    U.hard_update("b", "a")
    assert U.eval(target) == [1]


@pytest.mark.parametrize("update", [U.soft_update, by_op])
@pytest.mark.parametrize(
    ("source", "tau", "message"),
    [
        ("goo", 1, "'goo' has no model variables.*'good'"),
        ("other", 1, r"Only in 'other': \['v'\].*Only in 'target': \['w'\]"),
        ("wide", 1, r"wide/w:0 \(float32 \[2\]\) to target/w:0 \(float32 \[\]\)"),
        ("target", 1, "same scope"),
        ([], 1, "empty list"),
        ("good", 1.5, "`tau`"),
        ("good", np.nan, "`tau`"),
    ],
)
def test_mistakes_are_named_and_change_nothing(update, source, tau, message):
    target = make("target", a=0.0, w=0.0)
    make("good", a=1.0, w=1.0), make("other", a=1.0, v=1.0), make("wide", a=1.0, w=[1.0, 1.0])
    with pytest.raises(AssertionError, match=message):
        update("target", source, tau)
    assert U.eval(target) == [0, 0]


def test_lists_of_different_lengths(sess):
    variables = make("a", x=1.0, y=2.0)
    with pytest.raises(AssertionError, match="1 variables and the source 2"):
        U.copy(sess, variables, variables[:1])
