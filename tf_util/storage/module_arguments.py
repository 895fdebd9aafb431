"""Checks a call of an imported method against the call that was exported."""

from __future__ import annotations

from typing import Any, Iterator, Mapping

from tf_util.errors import ArgumentError, CallError
from tf_util.storage import structures
from tf_util.storage.module_metadata import Method
from tf_util.storage.structures import Leaf


def tensor_arguments(name: str, method: Method, args: Any, kwargs: Any) -> list[tuple[str, Any]]:
    """Returns a label and the value for each input of the method's signature, in order."""
    try:
        given = method.parameters.bind_partial(*args, **kwargs).arguments
    except TypeError as error:
        raise CallError(f"{name}{method.parameters}: {error}.") from None
    tensors: list[tuple[str, Any]] = []
    for key, recorded in method.arguments.items():
        if key in given:
            tensors += _tensors(f"In {name}(), {key}", recorded, given[key])
        elif key not in method.optional:
            raise CallError(f"{name}() needs the argument {key!r}, as it was exported with one.")
    return tensors


def _tensors(label: str, recorded: Any, given: Any) -> Iterator[tuple[str, Any]]:
    if recorded is Leaf.TENSOR:
        yield label, given
    elif recorded is Leaf.DEFAULT:
        raise ArgumentError(f"{label} was exported at its default. Leave it out.")
    elif isinstance(recorded, dict):
        if not isinstance(given, Mapping) or set(given) != set(recorded):
            raise ArgumentError(f"{label} must be a dictionary with the keys {list(recorded)}.")
        for key in structures.sorted_keys(recorded):
            yield from _tensors(f"{label}[{key!r}]", recorded[key], given[key])
    elif isinstance(recorded, (list, tuple)):
        if not isinstance(given, (list, tuple)) or len(given) != len(recorded):
            raise ArgumentError(f"{label} must be a list or tuple of {len(recorded)} items.")
        fields = [value._fields for value in (recorded, given) if hasattr(value, "_fields")]
        if len(set(fields)) > 1:
            raise ArgumentError(f"{label} must have the fields {fields[0]}, not {fields[1]}.")
        for index, item in enumerate(recorded):
            yield from _tensors(f"{label}[{index}]", item, given[index])
    elif not structures.is_constant(given) or (given != recorded and repr(given) != repr(recorded)):
        raise ArgumentError(
            f"{label} was fixed at {recorded!r} by the export, and cannot be {given!r}. "
            "To vary it, pass a tensor there before exporting."
        )
