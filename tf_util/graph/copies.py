"""Copying one network into another, at once or by a small step, and pairing their variables."""

from __future__ import annotations

import numbers
import re
from typing import Any, List, NamedTuple, Sequence, Tuple

from tf_util.calls.prepared import PreparedCall
from tf_util.core.backend import tf, tf2
from tf_util.core.caches import cached_on, helper_scope
from tf_util.core.inspection import static_shape
from tf_util.core.types import Graph, Operation, Session, Tensor, Variable
from tf_util.errors import ArgumentError, CallError
from tf_util.graph.scopes import scope_path, within
from tf_util.graph.sessions import require_session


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


def soft_update(target: Any, source: Any, tau: float, sess: Session | None = None) -> None:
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


def hard_update(target: Any, source: Any, sess: Session | None = None) -> None:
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


Pairs = List[Tuple[Variable, Variable]]

_ADAM_POWER = re.compile(r"(^|/)beta\d_power(_\d+)?$")
_AUTOMATIC_NUMBER = re.compile(r"_\d+(?=/|$)")


def is_scope(thing: Any) -> bool:
    """Returns whether `thing` is a scope rather than a list of variables."""
    return isinstance(thing, (str, tf.VariableScope))


def pair_variables(graph: Graph, target: Any, source: Any) -> Pairs:
    """Returns checked (target, source) pairs: by relative name for scopes, else by position."""
    if is_scope(target) and is_scope(source):
        pairs = _pair_by_name(graph, scope_path(target), scope_path(source))
    else:
        targets, sources = _listed(graph, target, "target"), _listed(graph, source, "source")
        if len(targets) != len(sources):
            raise ArgumentError(
                f"The target has {len(targets)} variables and the source {len(sources)}. "
                "Lists are paired by position, so they need the same length."
            )
        pairs = list(zip(targets, sources))
    for to, origin in pairs:
        if _describe(to) != _describe(origin):
            raise ArgumentError(
                f"Cannot copy {origin.name} ({_describe(origin)}) to {to.name} ({_describe(to)}). "
                "Both need the same dtype and shape."
            )
    return pairs


def _describe(variable: Variable) -> str:
    return f"{variable.dtype.base_dtype.name} {static_shape(variable)}"


def _listed(graph: Graph, thing: Any, role: str) -> list[Variable]:
    if is_scope(thing):
        return list(_model_variables(graph, scope_path(thing)).values())
    if not isinstance(thing, (list, tuple)):
        raise CallError(f"The {role} must be a scope or a list of variables, not {thing!r}.")
    if not thing:
        raise ArgumentError(f"The {role} is an empty list. Check the scope that it came from.")
    allowed = tf2.Variable if role == "target" else (tf2.Variable, tf.Tensor)
    for item in thing:
        if not isinstance(item, allowed):
            raise CallError(f"The {role} must hold variables, not {item!r}.")
        if item.graph is not graph:
            raise ArgumentError(f"{item.name} of the {role} is not in the session's graph.")
    return list(thing)


def _pair_by_name(graph: Graph, target: str, source: str) -> Pairs:
    if target == source:
        raise ArgumentError(f"The target and the source are the same scope, {target!r}.")
    sources = _model_variables(graph, source, other=target)
    targets = _model_variables(graph, target, other=source)
    if targets.keys() == sources.keys():
        return [(targets[name], sources[name]) for name in targets]
    # Keras numbers its layers across scopes: `q/dense` is the twin of `target/dense_2`.
    target_stems, source_stems = (
        [_AUTOMATIC_NUMBER.sub("", n) for n in v] for v in (targets, sources)
    )
    if target_stems == source_stems:
        return list(zip(targets.values(), sources.values()))
    raise ArgumentError(
        f"Scopes {source!r} and {target!r} hold different variables. "
        f"Only in {source!r}: {sorted(sources.keys() - targets.keys())}. "
        f"Only in {target!r}: {sorted(targets.keys() - sources.keys())}. "
        "Build both alike, or pass two lists of variables."
    )


def _model_variables(graph: Graph, path: str, other: str = "") -> dict[str, Variable]:
    """Returns a scope's variables by relative name, less optimizer state and a nested `other`."""
    everything = graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
    left_out = graph.get_collection(tf.GraphKeys.GLOBAL_STEP)
    if len(other) > len(path):
        left_out += within(other, everything)
    left_out_names = {variable.name for variable in left_out}
    trained = {v.op.name for v in graph.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES)}
    found = {
        variable.op.name[len(path) :].lstrip("/"): variable
        for variable in within(path, everything)
        if variable.name not in left_out_names and not _is_optimizer_state(variable, trained)
    }
    if not found:
        known = sorted({v.name.split("/")[0] for v in everything if "/" in v.name})
        raise ArgumentError(
            f"Scope {path!r} has no model variables. Pass a full scope name; "
            f"the top-level ones are {known}."
        )
    return found


def _is_optimizer_state(variable: Variable, trained: set[str]) -> bool:
    """A slot is named after a trained variable and placed with it. Adam adds two powers."""
    name = variable.op.name
    if name in trained:
        return False
    placed_with = (group.decode()[len("loc:@") :] for group in variable.op.colocation_groups())
    return bool(_ADAM_POWER.search(name)) or any(
        owner in trained and f"/{owner}/" in f"/{name}" for owner in placed_with
    )
