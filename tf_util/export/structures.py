"""Nested arguments and results of exported methods, and their form in JSON.

A structure is made of lists, tuples, named tuples and dictionaries. Its leaves are in the order
of `tf.nest`: dictionaries go by sorted key. The stored format depends on that order and on what
counts as a leaf, so the walk is ours: `tf.nest` refuses keys of mixed types, and opens further
containers from release to release.
"""

from __future__ import annotations

import collections
import copy
import enum
from typing import Any, Callable

import numpy as np

from tf_util.storage.pickles import limits

_CONSTANTS = (type(None), bool, int, float, str)
_MAX_FIELDS = 255
_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple}
_MAPPINGS: dict[str, Any] = {"dict": dict, "ordered_dict": collections.OrderedDict}


class Leaf(enum.Enum):
    """What stands in a structure for a value that is not stored in it."""

    TENSOR = "tensor"
    DEFAULT = "default"  # A default argument such as a function, whose effect is in the graph.


def is_constant(leaf: object) -> bool:
    """Whether JSON can hold the leaf."""
    return isinstance(_plain(leaf), _CONSTANTS)


def is_number(leaf: object) -> bool:
    """Whether the leaf is an integer or a float, and no boolean."""
    return isinstance(_plain(leaf), (int, float)) and not isinstance(_plain(leaf), bool)


def _plain(leaf: Any) -> Any:
    return leaf.item() if isinstance(leaf, np.generic) else leaf


def sorted_keys(mapping: Any) -> list[Any]:
    """Returns a dictionary's keys in the order of its leaves."""
    return sorted(mapping, key=lambda key: (type(key).__name__, key if is_constant(key) else 0))


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    """Returns a structure of the same types, with `change(leaf)` in place of each leaf."""
    if isinstance(value, dict):
        result = copy.copy(value)
        for key in sorted_keys(value):
            result[key] = map_leaves(change, value[key])
        return result
    if isinstance(value, (list, tuple)):
        items = [map_leaves(change, item) for item in value]
        if hasattr(value, "_fields"):
            kind: Any = type(value)
            return tuple.__new__(kind, items)
        return items if isinstance(value, list) else tuple(items)
    return change(value)


def leaves(value: Any) -> list[Any]:
    """Returns the leaves of a structure."""
    found: list[Any] = []
    map_leaves(found.append, value)
    return found


def encode(value: Any) -> Any:
    """Returns the JSON form of a structure. Raises `TypeError` for a leaf that has none."""
    if isinstance(value, Leaf):
        return {"type": value.value}
    if isinstance(value, dict):
        kind = "ordered_dict" if isinstance(value, collections.OrderedDict) else "dict"
        items = [encode(item) for item in value.values()]
        return {"type": kind, "keys": [_constant(key) for key in value], "items": items}
    if not isinstance(value, (list, tuple)):
        return _constant(value)
    items = [encode(item) for item in value]
    if hasattr(value, "_fields"):
        name, fields = type(value).__name__, list(value._fields)
        return {"type": "named_tuple", "name": name, "fields": fields, "items": items}
    return {"type": "list" if isinstance(value, list) else "tuple", "items": items}


def _constant(leaf: Any) -> Any:
    if not is_constant(leaf):
        raise TypeError(f"it holds a {type(leaf).__name__}")
    return _plain(leaf)


def decode(form: Any, depth: int = 0) -> Any:
    """Returns the structure that `encode` gave this form for. A named tuple gets a new class."""
    if isinstance(form, _CONSTANTS):
        return form
    if "items" not in form:
        return Leaf(form["type"])
    limits.check_nesting(depth + 1)
    items = [decode(item, depth + 1) for item in form["items"]]
    if form["type"] in _MAPPINGS:
        mapping = _MAPPINGS[form["type"]](zip(form["keys"], items))
        if len(mapping) != len(items):
            raise ValueError("a dictionary has no key for some item")
        return mapping
    if form["type"] == "named_tuple":
        if len(form["fields"]) != len(items) or len(items) > _MAX_FIELDS:
            raise ValueError(f"a named tuple needs an item for each of up to {_MAX_FIELDS} fields")
        # `namedtuple` accepts only identifiers as names.
        return collections.namedtuple(form["name"], form["fields"], rename=True)(*items)
    return _SEQUENCES[form["type"]](items)
