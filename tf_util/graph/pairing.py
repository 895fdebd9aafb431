"""Decides which variable of a target is copied from which variable of a source."""

from __future__ import annotations

import re
from typing import Any, List, Tuple

from tf_util.errors import ArgumentError, CallError
from tf_util.graph.backend import Graph, Variable, tf, tf2
from tf_util.graph.scopes import scope_path, within
from tf_util.graph.shapes import static_shape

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
