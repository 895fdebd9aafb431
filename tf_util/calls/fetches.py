"""Takes a structure of fetches apart, and puts results back together as `Session.run` does."""

from __future__ import annotations

import collections
import operator
from typing import Any, Callable, Sequence

from tf_util.core.backend import tf, tf2
from tf_util.core.inspection import ops_needed_by
from tf_util.core.types import Graph, Operation, Tensor

Packer = Callable[[Sequence[Any]], Any]

ELEMENT_TYPES = (tf.Tensor, tf.Operation, tf2.Variable, str)
_HANDLE_OPS = ("GetSessionHandle", "GetSessionHandleV2")


class UnsupportedError(Exception):
    """Only `Session.run` can handle this, or say what is wrong with it."""


class Fetches:
    """The distinct tensors and ops in a structure of fetches.

    Attributes:
        tensors: What to fetch. Tensors that are fed are left out, as a callable refuses them.
        targets: Ops to run.
        pack: Maps `[*fetched values, *fed arrays, None]` to the structure.
    """

    def __init__(self, graph: Graph, structure: Any, feeds: Sequence[Tensor]) -> None:
        self._graph = graph
        self._fed = {tensor.name: index - len(feeds) - 1 for index, tensor in enumerate(feeds)}
        self._positions: dict[str, int] = {}
        self.tensors: list[Tensor] = []
        self.targets: list[Operation] = []
        self.pack = self._packer(structure)

    def needed_ops(self) -> list[Operation]:
        """Returns every op that running these fetches executes."""
        return ops_needed_by([tensor.op for tensor in self.tensors] + self.targets, self._fed)

    def _packer(self, fetch: Any) -> Packer:
        kind = type(fetch)
        if kind in (dict, collections.OrderedDict):
            keys, pack_values = list(fetch), self._packer(list(fetch.values()))
            return lambda values: kind(zip(keys, pack_values(values)))
        if kind is list:
            parts = [self._packer(item) for item in fetch]
            if len(parts) == 1:  # The commonest case, and a comprehension is a further call.
                return lambda values: [parts[0](values)]
            return lambda values: [part(values) for part in parts]
        if kind is tuple or (isinstance(fetch, tuple) and hasattr(fetch, "_fields")):
            pack_items = self._packer(list(fetch))
            if kind is tuple:
                return lambda values: tuple(pack_items(values))
            return lambda values: kind(*pack_items(values))
        return operator.itemgetter(self._position(graph_element(self._graph, fetch)))

    def _position(self, element: Any) -> int:
        is_op = isinstance(element, tf.Operation)
        op = element if is_op else element.op
        if not self._graph.is_fetchable(op) or op.type in _HANDLE_OPS:
            raise UnsupportedError
        if is_op:
            self.targets.append(op)
            return -1
        if element.name in self._fed:
            return self._fed[element.name]
        if element.name not in self._positions:
            self._positions[element.name] = len(self.tensors)
            self.tensors.append(element)
        return self._positions[element.name]


def graph_element(graph: Graph, thing: Any) -> Any:
    """Returns the op, or the tensor of plain data, that `thing` stands for in `graph`."""
    if not isinstance(thing, ELEMENT_TYPES):
        raise UnsupportedError
    try:
        element = graph.as_graph_element(thing)
    except (TypeError, ValueError, KeyError, AttributeError) as error:
        raise UnsupportedError from error
    if isinstance(element, tf.Tensor):
        dtype = element.dtype.base_dtype
        if dtype.is_quantized or not dtype.is_numpy_compatible:
            raise UnsupportedError
    return element
