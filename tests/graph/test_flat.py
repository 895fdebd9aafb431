from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

import tf_util as U
from tf_util.core.backend import tf


@pytest.fixture
def variables(sess, variable_kind):
    made = [
        tf.get_variable("w", initializer=[[1.0, 2], [3, 4]]),
        tf.get_variable("b", initializer=5.0),
    ]
    U.initialize()
    return made


def test_the_layout_is_list_order_and_row_major(variables):
    assert U.GetFlat(variables)().tolist() == [1, 2, 3, 4, 5]
    assert U.SetFromFlat(variables)([9, 8, 7, 6, 5]) is None
    assert U.eval(variables[0]).tolist() == [[9, 8], [7, 6]]


def test_the_session_may_come_first_or_last_and_serve_a_thread(variables, sess):
    with ThreadPoolExecutor(1) as thread:
        for value, setter in enumerate(
            [U.SetFromFlat(sess, variables, tf.float32), U.SetFromFlat(variables, tf.float32, sess)]
        ):
            thread.submit(setter, np.full(5, value)).result()
            for getter in [U.GetFlat(sess, variables), U.GetFlat(variables, sess=sess)]:
                assert getter.sess is sess
                assert thread.submit(getter).result().tolist() == [value] * 5
        assert thread.submit(U.GetFlat(variables), sess=sess).result().size == 5
        with pytest.raises(RuntimeError, match="GetFlat needs a session"):
            thread.submit(U.GetFlat(variables)).result()


def test_the_ops_are_exposed(variables, sess):
    setter, getter = U.SetFromFlat(variables), U.GetFlat(variables)
    sess.run(setter.op, {setter.theta: np.arange(5)})
    assert sess.run(getter.op).tolist() == [0, 1, 2, 3, 4]
    assert setter.operation is setter.op and getter.operation is getter.op


@pytest.mark.parametrize("shape", [(4,), (6,), (1, 5), ()])
def test_a_wrong_shape_changes_nothing(variables, shape):
    with pytest.raises(ValueError, match=r"`theta` has shape \[5\]"):
        U.SetFromFlat(variables)(np.zeros(shape))
    assert U.GetFlat(variables)().tolist() == [1, 2, 3, 4, 5]


def test_writing_into_the_vector_changes_no_variable(variables):
    get = U.GetFlat(variables[:1])
    get()[:] = 0
    assert get().tolist() == [1, 2, 3, 4]


def test_bad_lists_are_named(variables):
    with tf.Graph().as_default():
        foreign = tf.get_variable("w", [2, 2])
    for var_list in [[], variables[0], [variables[1], foreign]]:
        with pytest.raises(AssertionError, match="`var_list`"):
            U.GetFlat(var_list)


@given(
    st.lists(
        st.tuples(
            array_shapes(min_dims=0, min_side=0, max_side=4),
            st.sampled_from([np.float16, np.float32, np.float64]),
        ),
        min_size=1,
        max_size=4,
    ),
    st.booleans(),
)
def test_any_shapes_and_float_types_round_trip(specs, use_resource):
    random = np.random.RandomState(0)
    values = [np.asarray(random.standard_normal(shape), dtype) for shape, dtype in specs]
    expected = np.concatenate([value.ravel() for value in values])
    with tf.Graph().as_default(), U.single_threaded_session():
        variables = [tf.Variable(np.zeros_like(x), use_resource=use_resource) for x in values]
        U.SetFromFlat(variables)(expected)
        vector = U.GetFlat(variables)()
        for actual, value in zip(U.eval(variables), values):
            np.testing.assert_array_equal(actual, value)
    assert (vector.dtype, vector.tolist()) == (expected.dtype, expected.tolist())
