"""Works out what a call does from its graph, and reads and sets variables without adding ops.

A new op would change the seeds of later random ops on TensorFlow 1.15, and the program's names.
"""

from __future__ import annotations

import re
from typing import Any, Iterable, Mapping, Sequence

import numpy as np

from . import native

_VARIABLES = {"Variable", "VariableV2", "VarHandleOp"}
_ASSIGNMENTS = {"Assign", "AssignVariableOp"}
_INITIALIZED_TESTS = {"IsVariableInitialized", "VarIsInitializedOp"}
_WRITER = re.compile("Assign|Apply|Scatter|CountUpTo|PartitionedCall|^(If|While|Case)$")
_RANDOM = re.compile("Random(?!ShuffleQueue|Dataset)|TruncatedNormal|Multinomial|CandidateSampler")
# Stateful ops whose state is a variable's, or ends with the call.
_CONTAINED = re.compile("Var|Resource|TensorArray|Stack|Assert|Assign|Apply|Scatter|CountUpTo")
_MOVING = {
    *_VARIABLES,
    *_ASSIGNMENTS,
    *"""Cast ConcatV2 Const Identity NoOp Pack Placeholder ReadVariableOp Reshape RestoreV2 Slice
    Split SplitV StridedSlice""".split(),
}


class Plan:
    """What the calls with one signature do. Feeds and variables are in order of creation.

    Attributes:
        variables: The ops of the variables that the call reads or writes.
        writers: For each variable that it may change, the ops that do so.
        unordered: The variables that training reads and changes in no fixed order.
        moves_only: It only initializes, assigns, copies or reads variables. Equivalent helpers
            do that in different numbers of calls.
        is_ignored: It computes nothing: it saves, writes summaries or asks what is initialized.
        has_other_state: It uses a queue, a dataset or Python code, so it cannot be repeated.
    """

    def __init__(self, graph: Any, signature: native.Signature) -> None:
        fed = [graph.as_graph_element(name) for name in signature.feeds]
        self.feed_order = sorted(range(len(fed)), key=lambda i: native.creation_order(fed[i].op))
        self.feeds = [fed[index] for index in self.feed_order]
        self.fetches = [graph.as_graph_element(name) for name in signature.fetches]
        self.targets = [graph.as_graph_element(name) for name in signature.targets]
        self._sources = {to: graph.as_graph_element(of) for to, of in signature.connections}
        self._sources.update({tensor.name: None for tensor in fed})
        self._known_parents: dict[Any, set[Any]] = {}
        roots = [*self.targets, *(x.op for x in self.fetches if x.name not in self._sources)]
        ops = self.ancestors(roots)
        types = {op.type for op in ops}
        # The runner names some ops as targets that the call needs anyway, which changes nothing.
        needed = set().union(*map(self._parents, ops))
        self.targets = [op for op in self.targets if op not in needed]

        self.writers: dict[Any, list[Any]] = {}
        for op in ops:
            for variable in _written_by(op):
                self.writers.setdefault(variable, []).append(op)
        variables = (op for op in ops if op.type in _VARIABLES and _reader(op) is not None)
        self.variables = sorted(variables, key=native.creation_order)
        self.written = [variable for variable in self.variables if variable in self.writers]

        stateful = {op.type for op in ops if op.op_def.is_stateful or "PyFunc" in op.type}
        self.is_random = is_random(ops)
        self.has_other_state = bool(signature.connections) or any(
            not _RANDOM.search(kind) and not _CONTAINED.search(kind) for kind in stateful
        )
        self.calls_python = any("PyFunc" in kind for kind in types)
        self.has_gradients = any(map(is_gradient, ops))
        self.unordered = self._unordered(ops) if self.has_gradients else []
        writers = [op for each in self.writers.values() for op in each]
        self.initializes = bool(writers) and not fed and all(map(_is_initializer, writers))
        # `SetFromFlat` may check a fed value, in the graph, before it assigns it.
        assigns_checked = "Assert" in types and all("tf_util/" in op.name for op in roots)
        moves = self.initializes or assigns_checked or types <= _MOVING
        self.moves_only = bool(self.variables) and moves
        uses_files = bool(types & {"SaveV2", "MergeV2Checkpoints", "RestoreV2"})
        self.is_ignored = not writers and (uses_files or all(map(self._is_idle, roots)))

    def ancestors(self, ops: Iterable[Any]) -> set[Any]:
        """Returns these ops and all that must run before them in this call."""
        found = set(ops)
        pending = list(found)
        while pending:
            new = self._parents(pending.pop()) - found
            found.update(new)
            pending.extend(new)
        return found

    def racing(self, ops: Sequence[Any]) -> list[Any]:
        """Returns the variables that `ops` may see either before or after the call changes them."""
        needed = self.ancestors(ops)
        readers = readers_among(needed)
        # A fetched variable shares its memory with the real one until the call ends.
        fetched = {_variable_behind(tensor) for op in ops for tensor in op.outputs}
        return [
            variable
            for variable, writers in ((each, self.writers[each]) for each in self.written)
            if (variable in readers or variable in fetched)
            and needed.isdisjoint(writers)
            and (variable in fetched or not readers[variable] <= self.ancestors(writers))
        ]

    def _unordered(self, ops: set[Any]) -> list[Any]:
        readers = readers_among(ops)
        return [
            variable
            for variable, writers in ((each, self.writers[each]) for each in self.written)
            if any(
                self.ancestors([reader]).isdisjoint(writers)
                for reader in readers.get(variable, set()) - self.ancestors(writers)
            )
        ]

    def _parents(self, op: Any) -> set[Any]:
        if op not in self._known_parents:
            inputs = (self._sources.get(tensor.name, tensor) for tensor in op.inputs)
            self._known_parents[op] = {*(x.op for x in inputs if x is not None), *op.control_inputs}
        return self._known_parents[op]

    def _is_idle(self, op: Any) -> bool:
        if op.type == "NoOp":
            return all(map(self._is_idle, op.control_inputs))
        return op.type in _INITIALIZED_TESTS or "Summary" in op.type


def is_gradient(op: Any) -> bool:
    """Returns whether `tf.gradients` built this op."""
    return "_grad/" in op.name


def is_random(ops: Iterable[Any]) -> bool:
    """Returns whether one of the ops draws from a random stream."""
    return any(_RANDOM.search(op.type) and op.op_def.is_stateful for op in ops)


def readers_among(ops: Iterable[Any]) -> dict[Any, set[Any]]:
    """Maps each variable to those of the ops that use it. An identity only passes it on."""
    readers: dict[Any, set[Any]] = {}
    for op in ops:
        for variable in map(_variable_behind, op.inputs if op.type != "Identity" else ()):
            readers.setdefault(variable, set()).add(op)
    return readers


def _variable_behind(tensor: Any) -> Any:
    """Returns the variable that a tensor stands for, also inside a branch or a loop, or None."""
    while re.fullmatch("(Ref)?(Switch|Enter|Identity)|Assign.*", tensor.op.type):
        tensor = tensor.op.inputs[0]
    return tensor.op if tensor.op.type in _VARIABLES else None


def _written_by(op: Any) -> set[Any]:
    if not _WRITER.search(op.type):
        return set()
    inputs = [x for x in op.inputs if x.dtype.name == "resource" or x.dtype.name.endswith("_ref")]
    return set(map(_variable_behind, inputs[: 1 if "Assign" in op.type else None])) - {None}


def _is_initializer(op: Any) -> bool:
    return op.type in _ASSIGNMENTS and op is _initializer(op.inputs[0].op)


def _first_consumer(variable: Any, types: Iterable[str]) -> Any:
    ops = [op for op in variable.outputs[0].consumers() if op.type in types]
    return min(ops, key=native.creation_order, default=None)


def _initializer(variable: Any) -> Any:
    return _first_consumer(variable, _ASSIGNMENTS)


def _reader(variable: Any) -> Any:
    if _initializer(variable) is None:
        return None
    op = variable
    if variable.type == "VarHandleOp":
        op = _first_consumer(variable, ["ReadVariableOp"])
    return None if op is None else op.outputs[0]


def read(session: Any, variables: Sequence[Any]) -> list[Any]:
    """Returns a copy of each variable's value, or None for one that has no value yet."""
    if not variables:
        return []
    try:
        values = native.run_unseen(session, {}, [_reader(each) for each in variables])
    except native.op_error():
        return [read(session, [each])[0] for each in variables] if len(variables) > 1 else [None]
    return [np.array(x, object if isinstance(x, bytes) else None) for x in values]


def write(session: Any, values: Mapping[Any, Any]) -> None:
    """Sets variables by feeding their initializers. A value of None is left out."""
    pending = [(_initializer(each), x) for each, x in values.items() if x is not None]
    while pending:
        feeds, ops, later = {}, [], []
        for op, value in pending:
            if op.inputs[1] in feeds:  # Two variables start from one tensor.
                later.append((op, value))
            else:
                feeds[op.inputs[1]] = np.array(value)  # A variable may adopt the memory it is fed.
                ops.append(op)
        native.run_unseen(session, feeds, [], ops)
        pending = later
