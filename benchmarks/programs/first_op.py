"""The shortest TensorFlow 1.x program: it runs one op."""

import tensorflow as tf

if __name__ == "__main__":
    assert tf.Session().run(tf.constant(1) + 1) == 2
    print("{}")
