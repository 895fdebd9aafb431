"""The optimizers of `tf.contrib.opt` that RL libraries list."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf


class NadamOptimizer(tf.train.AdamOptimizer):
    """Adam with Nesterov momentum. Its variables have Adam's names."""

    def _apply_dense(self, grad: Any, var: Any) -> Any:
        return self._nesterov_step(tf.raw_ops.ApplyAdam, grad, var, lambda variable: variable)

    def _resource_apply_dense(self, grad: Any, var: Any) -> Any:
        op = tf.raw_ops.ResourceApplyAdam
        return self._nesterov_step(op, grad, var, lambda variable: variable.handle)

    def _apply_sparse(self, *_: Any) -> Any:
        raise NotImplementedError(
            "tf-util cannot supply NadamOptimizer for sparse gradients. Use tf.train.AdamOptimizer."
        )

    _resource_apply_sparse = _apply_sparse

    def _nesterov_step(self, op: Any, grad: Any, var: Any, address: Any) -> Any:
        numbers = dict(zip(("beta1_power", "beta2_power"), self._get_beta_accumulators()))
        numbers.update(lr=self._lr_t, beta1=self._beta1_t, beta2=self._beta2_t)
        numbers.update(epsilon=self._epsilon_t)
        return op(
            var=address(var),
            m=address(self.get_slot(var, "m")),
            v=address(self.get_slot(var, "v")),
            grad=grad,
            use_locking=self._use_locking,
            use_nesterov=True,
            **{name: tf.cast(number, var.dtype.base_dtype) for name, number in numbers.items()},
        )
