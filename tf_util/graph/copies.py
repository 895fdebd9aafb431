"""Copying one network into another, at once or by a small step."""

from __future__ import annotations

import numbers
from typing import Any, NamedTuple, Sequence

from tf_util.errors import ArgumentError
from tf_util.graph.backend import Graph, Operation, Session, Tensor, Variable, tf, tf2
from tf_util.graph.pairing import Pairs, is_scope, pair_variables
from tf_util.graph.prepared import PreparedCall
from tf_util.graph.scopes import scope_path
from tf_util.graph.sessions import require_session
from tf_util.graph.state import cached_on, helper_scope


def create_copy_op(src_scope: Any, dst_scope: Any, tau: Any = 1.0) -> Operation:
    """Returns an op that sets dst = tau * src + (1 - tau) * dst. The source comes first.

    Model variables, untrained ones included, are paired by their names within the scopes.
    Optimizer state is left out. Integer and boolean variables are copied whatever `tau` is.

    Args:
        src_scope: A scope or its full name.
        dst_scope: A scope with the same variables.
        tau: A number from 0 to 1, or a scalar tensor.

    Raises:
        ArgumentError: A scope is empty, or the two differ in names, shapes or dtypes.
    """
    is_tensor = isinstance(tau, (tf.Tensor, tf2.Variable))
    if not is_tensor:
        _check_tau(tau)
    pairs = pair_variables(tf.get_default_graph(), dst_scope, src_scope)
    with tf.name_scope("copy"):
        return _copy_op(pairs) if not is_tensor and tau == 1 else _blend_op(pairs, tau)


def soft_update(target: Any, source: Any, tau: float, sess: Session = None) -> None:
    """Sets target = tau * source + (1 - tau) * target at once. The target comes first.

    Takes two scopes, paired as by `create_copy_op`, or two lists of variables, paired by position.

    >>> q, target = tf.get_variable("q/w", initializer=8.0), tf.get_variable("t/w", initializer=0.0)
    >>> U.initialize()
    >>> U.soft_update("t", "q", tau=0.25)
    >>> print(U.eval(target))
    2.0
    """
    _check_tau(tau)
    sess = require_session(sess, "soft_update")
    updates = _updates(sess.graph, target, source)
    if tau == 1:
        updates.copy(sess)
    else:
        updates.blend(sess, (tau,))


def hard_update(target: Any, source: Any, sess: Session = None) -> None:
    """Sets target = source at once. Takes scopes or lists, as `soft_update` does."""
    sess = require_session(sess, "hard_update")
    _updates(sess.graph, target, source).copy(sess)


def copy(sess: Session, src: Sequence[Variable], dst: Sequence[Variable]) -> None:
    """Sets each variable of `dst` to the one at its position in `src`. The source comes first."""
    if len(src) or len(dst):
        hard_update(dst, src, sess)


class _Updates(NamedTuple):
    copy: PreparedCall
    blend: PreparedCall
    pairs: Pairs  # Keeps the variables alive, so that their ids stay theirs.


def _check_tau(tau: Any) -> None:
    is_number = isinstance(tau, (float, numbers.Real)) or getattr(tau, "ndim", None) == 0
    if not (is_number and 0 <= tau <= 1):
        raise ArgumentError(f"`tau` must be a number from 0 to 1, not {tau!r}.")


def _updates(graph: Graph, target: Any, source: Any) -> _Updates:
    known: dict[Any, Any] = cached_on(graph, "updates", dict)
    key = (_identify(target), _identify(source))
    version, updates = known.get(key, (None, None))
    # A scope may have gained variables since the last call.
    if version != graph.version:
        pairs = pair_variables(graph, target, source)
        identities = ("updates", *[(id(to), id(origin)) for to, origin in pairs])
        updates = cached_on(graph, identities, lambda: _prepare(graph, pairs))
        known[key] = graph.version, updates
    return updates


def _identify(thing: Any) -> Any:
    if isinstance(thing, str):
        return thing
    if isinstance(thing, (list, tuple)):
        return tuple(map(id, thing))
    return scope_path(thing) if is_scope(thing) else None


def _prepare(graph: Graph, pairs: Pairs) -> _Updates:
    with helper_scope(graph, "update"):
        is_double = any(to.dtype.base_dtype in (tf.float64, tf.complex128) for to, _ in pairs)
        tau = tf.placeholder(tf.float64 if is_double else tf.float32, [], name="tau")
        blend = PreparedCall(_blend_op(pairs, tau), [tau])
        return _Updates(PreparedCall(_copy_op(pairs)), blend, pairs)


def _copy_op(pairs: Pairs) -> Operation:
    return tf.group([_assign(to, origin) for to, origin in pairs])


def _assign(to: Variable, origin: Variable) -> Operation:
    if to.op.type == "VarHandleOp" and origin.op.type != "VarHandleOp":
        # A resource variable adopts this memory, which a reference variable updates in place.
        origin = tf.raw_ops.DeepCopy(x=origin)
    return to.assign(origin, read_value=False)


def _blend_op(pairs: Pairs, tau: Any) -> Operation:
    tau = tf.convert_to_tensor(tau, dtype_hint=tf.float64)
    rates: dict[Any, Tensor] = {}
    updates = []
    for to, origin in pairs:
        dtype = to.dtype.base_dtype
        if dtype.is_floating or dtype.is_complex:
            if dtype not in rates:
                rates[dtype] = tf.cast(tau, dtype)
            updates.append(to.assign_sub(rates[dtype] * (to - origin), read_value=False))
        else:
            updates.append(_assign(to, origin))
    return tf.group(updates)
