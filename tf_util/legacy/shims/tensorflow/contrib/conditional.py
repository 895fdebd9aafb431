"""Bijectors that depend on an input, such as a policy's observation, and their distributions."""

from __future__ import annotations

from typing import Any, Mapping

import tensorflow.compat.v1 as tf
from tensorflow.python.ops.distributions.bijector_impl import Bijector


class ConditionalBijector(Bijector):
    """A bijector that hands its keyword arguments to `_forward`, `_inverse` and the Jacobians.

    Up to TensorFlow 1.7, `event_ndims` was given once, to the constructor. That works too.
    """

    def __init__(self, *args: Any, event_ndims: int | None = None, **kwargs: Any) -> None:
        if event_ndims is not None:
            kwargs.setdefault("forward_min_event_ndims", 0)
        self._reduces_itself = event_ndims is not None
        super().__init__(*args, **kwargs)

    def forward(self, x: Any, name: str = "forward", **conditions: Any) -> Any:
        """Returns `y = g(x)`."""
        return self._call_forward(x, name, **conditions)

    def inverse(self, y: Any, name: str = "inverse", **conditions: Any) -> Any:
        """Returns `x` such that `g(x) = y`."""
        return self._call_inverse(y, name, **conditions)

    def forward_log_det_jacobian(
        self,
        x: Any,
        event_ndims: int = 0,
        name: str = "forward_log_det_jacobian",
        **conditions: Any,
    ) -> Any:
        """Returns `log |det dy/dx|`, summed over the last `event_ndims` axes."""
        axes = 0 if self._reduces_itself else event_ndims
        return self._call_forward_log_det_jacobian(x, axes, name, **conditions)

    def inverse_log_det_jacobian(
        self,
        y: Any,
        event_ndims: int = 0,
        name: str = "inverse_log_det_jacobian",
        **conditions: Any,
    ) -> Any:
        """Returns `log |det dx/dy|`, summed over the last `event_ndims` axes."""
        axes = 0 if self._reduces_itself else event_ndims
        return self._call_inverse_log_det_jacobian(y, axes, name, **conditions)


class ConditionalTransformedDistribution:
    """The distribution of `bijector.forward(x, **bijector_kwargs)` for `x` from `distribution`."""

    def __init__(
        self, distribution: Any, bijector: Any, validate_args: bool = False, name: str | None = None
    ) -> None:
        self.distribution, self.bijector = distribution, bijector
        self.validate_args = validate_args
        self.name = name or bijector.name + distribution.name
        self.dtype = distribution.dtype

    def sample(
        self,
        sample_shape: Any = (),
        seed: int | None = None,
        name: str = "sample",
        bijector_kwargs: Mapping[str, Any] | None = None,
        distribution_kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        """Returns `[*sample_shape, *batch, *event]`."""
        x = self.distribution.sample(sample_shape, seed, name, **(distribution_kwargs or {}))
        return self.bijector.forward(x, **(bijector_kwargs or {}))

    def log_prob(
        self,
        value: Any,
        name: str = "log_prob",
        bijector_kwargs: Mapping[str, Any] | None = None,
        distribution_kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        """Returns `log p(x) + log |det dx/dy|`, where `x` is the inverse of `value`."""
        conditions = bijector_kwargs or {}
        x = self.bijector.inverse(value, **conditions)
        event_ndims = self.distribution.event_shape.ndims
        log_det = self.bijector.inverse_log_det_jacobian(value, event_ndims, **conditions)
        return self.distribution.log_prob(x, name, **(distribution_kwargs or {})) + log_det

    def prob(self, value: Any, name: str = "prob", **kwargs: Any) -> Any:
        """Returns `exp(log_prob(value))`."""
        return tf.exp(self.log_prob(value, **kwargs), name)
