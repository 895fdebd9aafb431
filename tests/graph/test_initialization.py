import tf_util as U
from tf_util.core.backend import tf


def test_values_are_kept_and_new_variables_initialized(sess, variable_kind):
    old = tf.get_variable("old", initializer=1)
    U.set_value(old, 7)
    U.initialize()
    new = tf.get_variable("new", initializer=old + 1)
    U.initialize()
    assert U.eval([old, new]) == [7, 8]
    assert old in U.ALREADY_INITIALIZED and new in U.ALREADY_INITIALIZED


def test_a_second_session_is_initialized(sess, variable_kind):
    v = tf.get_variable("v", initializer=1)
    U.initialize()
    with tf.Session() as second:
        U.initialize(second)
        assert second.run(v) == 1


def test_a_variable_removed_from_the_record_is_initialized_once_more(sess, variable_kind):
    a, b = tf.get_variable("a", initializer=1), tf.get_variable("b", initializer=1)
    U.initialize()
    for remove, expected in [
        (lambda: U.ALREADY_INITIALIZED.remove(a), [1, 7]),
        (lambda: None, [7, 7]),
        (lambda: U.ALREADY_INITIALIZED.difference_update([b]), [7, 1]),
        (U.ALREADY_INITIALIZED.clear, [1, 1]),
    ]:
        U.set_value(a, 7)
        U.set_value(b, 7)
        remove()
        U.initialize()
        assert U.eval([a, b]) == expected


def test_the_record_takes_part_in_set_arithmetic(sess):
    tf.get_variable("seen", [])
    U.initialize()
    unseen = tf.get_variable("unseen", [])
    assert list(set(tf.global_variables()) - U.ALREADY_INITIALIZED) == [unseen]


def test_a_graph_without_variables(sess):
    U.initialize()
    assert sess.graph.get_operations() == []
