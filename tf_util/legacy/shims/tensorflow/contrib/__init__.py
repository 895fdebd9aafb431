"""The parts of `tf.contrib` that no package carries on. They need the `legacy` extra."""
