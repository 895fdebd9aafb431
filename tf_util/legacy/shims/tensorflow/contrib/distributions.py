"""The distributions of `tf.contrib` that TensorFlow Probability has changed or dropped."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow_probability import distributions as tfd


class _BothParameters:
    """1.x gave both `logits` and `probs`; TensorFlow Probability gives None for one of them."""

    logits = property(lambda self: self.logits_parameter())
    probs = property(lambda self: self.probs_parameter())


class Bernoulli(_BothParameters, tfd.Bernoulli):
    """A coin."""


class Categorical(_BothParameters, tfd.Categorical):
    """A distribution over class indices."""

    @property
    def event_size(self) -> Any:
        """The number of classes."""
        return tf.shape(self.logits)[-1]


class OneHotCategorical(_BothParameters, tfd.OneHotCategorical):
    """A distribution over one-hot vectors."""


class MultivariateNormalDiag(tfd.MultivariateNormalDiag):
    """A normal whose deviations are `scale_diag + scale_identity_multiplier`."""

    def __init__(
        self,
        loc: Any = None,
        scale_diag: Any = None,
        scale_identity_multiplier: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalDiag",
    ) -> None:
        parameters = dict(locals())
        if scale_identity_multiplier is not None:
            base = tf.zeros_like(loc) if scale_diag is None else tf.convert_to_tensor(scale_diag)
            scale_diag = base + tf.cast(scale_identity_multiplier, base.dtype)[..., None]
        super().__init__(
            loc, scale_diag, validate_args=validate_args, allow_nan_stats=allow_nan_stats, name=name
        )
        # Old code rebuilds a distribution from this, so it must match the signature.
        self._parameters = self._no_dependency(
            {key: value for key, value in parameters.items() if key not in ("self", "__class__")}
        )

    @classmethod
    def _parameter_properties(cls, dtype: Any, num_classes: Any = None) -> Any:
        return tfd.MultivariateNormalDiag.parameter_properties(dtype, num_classes)


def NormalWithSoftplusScale(loc: Any, scale: Any, *args: Any, **kwargs: Any) -> Any:
    """A normal with deviation `softplus(scale)`."""
    return tfd.Normal(loc, tf.nn.softplus(scale), *args, **kwargs)


def MultivariateNormalDiagWithSoftplusScale(
    loc: Any, scale_diag: Any, *args: Any, **kwargs: Any
) -> Any:
    """A diagonal normal with deviations `softplus(scale_diag)`."""
    return MultivariateNormalDiag(loc, tf.nn.softplus(scale_diag), None, *args, **kwargs)
