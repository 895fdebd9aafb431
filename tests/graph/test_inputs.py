import pytest

import tf_util as U
from tf_util.core.backend import tf


def test_a_batch_axis_is_prepended(sess):
    batch = U.BatchInput((2,), tf.int32, name="ob")
    assert (batch.name, batch.get().shape.as_list()) == ("ob:0", [None, 2])
    assert U.function([batch], batch.get() * 2)(ob=[[1, 2]]).tolist() == [[2, 4]]


def test_uint8_is_scaled(sess):
    image = U.Uint8Input([2])
    scaled = U.function([image], image.get())([[51, 255]])
    assert (scaled.dtype, scaled[0].tolist()) == ("float32", pytest.approx([0.2, 1]))


def test_ensure_tf_input(graph):
    x = tf.placeholder(tf.float32)
    wrapped = U.ensure_tf_input(x)
    assert (wrapped.get(), wrapped.make_feed_dict(3)) == (x, {x: 3})
    assert U.ensure_tf_input(wrapped) is wrapped
    with pytest.raises(ValueError, match="placeholder or a TfInput"):
        U.ensure_tf_input(x + 1)


def test_the_base_class_asks_for_its_methods():
    assert U.TfInput().name == "(unnamed)"
    with pytest.raises(NotImplementedError, match="get"):
        U.TfInput().get()
