"""One KL divergence for `tf.distributions` and `tf.contrib.distributions`, as 1.x had."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf


def kl_divergence(
    distribution_a: Any, distribution_b: Any, allow_nan_stats: bool = True, name: str | None = None
) -> Any:
    """Returns KL(a || b), from TensorFlow or TensorFlow Probability, whichever made the two."""
    pair = [distribution_a, distribution_b]
    if all(isinstance(each, tf.distributions.Distribution) for each in pair):
        return tf.distributions.kl_divergence(*pair, allow_nan_stats, name)
    import tensorflow_probability as tfp

    for index, each in enumerate(pair):
        if isinstance(each, tf.distributions.Distribution):
            pair[index] = getattr(tfp.distributions, type(each).__name__)(**each.parameters)
    return tfp.distributions.kl_divergence(*pair, allow_nan_stats, name)
