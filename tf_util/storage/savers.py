"""Savers that are built once, and what a saver would restore."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple

from tf_util.core.backend import tf
from tf_util.core.caches import cached_on, helper_scope
from tf_util.core.inspection import ops_needed_by
from tf_util.core.types import Graph, Operation
from tf_util.errors import ArgumentError

Saver = Any

VARIABLE_OPS = ("VariableV2", "Variable", "VarHandleOp")


class Entry(NamedTuple):
    """One tensor that a saver reads from a checkpoint."""

    name: str
    dtype: tf.DType
    shape: tf.TensorShape
    variable_op: Operation | None


def cached_saver(graph: Graph, var_list: Any) -> Saver:
    """Returns the graph's one saver for a list or dictionary of variables; None means all."""
    if var_list is None:
        var_list = graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
        var_list += graph.get_collection(tf.GraphKeys.SAVEABLE_OBJECTS)
    if isinstance(var_list, Mapping):
        key = tuple((name, _names(item, graph)) for name, item in var_list.items())
    else:
        var_list = list({_names(item, graph): item for item in var_list}.values())
        key = _names(var_list, graph)
    if not var_list:
        raise ArgumentError("There are no variables to save or load. Build the model first.")

    def build() -> Saver:
        with helper_scope(graph, "checkpoint"):
            # By default a saver deletes all but its last five checkpoints, whatever their names.
            return tf.train.Saver(var_list, max_to_keep=None)

    return cached_on(graph, ("saver", key), build)


def _names(item: Any, graph: Graph) -> Any:
    if isinstance(item, (list, tuple)):
        return tuple(_names(part, graph) for part in item)
    if not hasattr(item, "name"):
        raise ArgumentError(f"var_list must hold variables, not {type(item).__name__}.")
    if getattr(item, "graph", graph) is not graph:
        raise ArgumentError(f"Variable {item.name!r} belongs to another graph than the session.")
    return item.name


def restored_entries(saver: Saver, graph: Graph) -> list[Entry]:
    """Reads from a saver's ops what it expects of a checkpoint, under the names that it uses."""
    name = saver.saver_def.restore_op_name
    return cached_on(graph, ("restored", name), lambda: _entries(graph.as_graph_element(name)))


def _entries(restore_all: Operation) -> list[Entry]:
    entries: list[Entry] = []
    for op in ops_needed_by([restore_all]):
        if op.type == "RestoreV2":
            names, slices = (tf.get_static_value(tensor) for tensor in op.inputs[1:3])
            entries += map(_entry, names, slices, op.outputs)
    return sorted(entries, key=lambda entry: entry.name)


def _entry(name: bytes, slice_spec: bytes, restored: Any) -> Entry:
    consumer = restored.consumers()[0]
    while consumer.type == "Identity" and consumer.outputs[0].consumers():
        consumer = consumer.outputs[0].consumers()[0]
    target = consumer.inputs[0].op
    variable_op = target if target.type in VARIABLE_OPS else None
    shape: Any
    if slice_spec:  # One part of a partitioned variable: the whole shape, then the slice.
        shape = [int(size) for size in slice_spec.split()[:-1]]
    else:
        shape = None if variable_op is None else variable_op.get_attr("shape")
    return Entry(name.decode(), restored.dtype, tf.TensorShape(shape), variable_op)
