"""The JSON file in an exported module that describes its methods and properties."""

from __future__ import annotations

import inspect
import json
import os
import zlib
from typing import Any, NamedTuple

from tf_util.export import structures
from tf_util.storage.errors import DamagedFileError, UnsafeFileError, check_version
from tf_util.storage.pickles import limits

VERSION = 1
# Ends the key of a method's second signature, whose inputs include its numeric arguments.
NUMBERS_SUFFIX = "/numbers"
METADATA_FILE = os.path.join("assets.extra", "tf_util_module.json")

_KINDS: Any = type(inspect.Parameter.KEYWORD_ONLY)  # An enumeration that has no public name.


class Method(NamedTuple):
    """One recorded call, with `structures.Leaf` in place of its tensors."""

    parameters: inspect.Signature
    """The names and kinds, without defaults."""
    arguments: dict[str, Any]
    """A structure for each parameter, in their order."""
    optional: list[str]
    """The parameters that were at their default, and so may be left out."""
    result: Any


class Metadata(NamedTuple):
    """All that a stand-in needs beside the SavedModel."""

    methods: dict[str, Method]
    properties: dict[str, Any]


def signature_key(method_name: str) -> str:
    """Returns the name of a method's signature in the SavedModel."""
    return "default" if method_name == "__call__" else method_name


def encode_metadata(metadata: Metadata, graph_bytes: bytes) -> bytes:
    """Returns the content of the file that goes with a `saved_model.pb`."""
    module = {
        "methods": {name: _encode_method(method) for name, method in metadata.methods.items()},
        "properties": {name: structures.encode(item) for name, item in metadata.properties.items()},
    }
    content = {"version": VERSION, "crc32": checksum(module, graph_bytes), "module": module}
    return json.dumps(content, indent=1).encode() + b"\n"


def decode_metadata(data: bytes, graph_bytes: bytes) -> Metadata:
    """Reads the content of the file, and checks that it and `saved_model.pb` are as written."""
    if len(data) > limits.MAX_METADATA_BYTES:
        raise UnsafeFileError(f"It passes the limit of {limits.MAX_METADATA_BYTES} bytes.")
    content = json.loads(data)
    check_version(content["version"], VERSION, "It")
    module = content["module"]
    if content["crc32"] != checksum(module, graph_bytes):
        raise DamagedFileError("It or saved_model.pb is damaged: their checksum is wrong.")
    return Metadata(
        {name: _decode_method(form) for name, form in module["methods"].items()},
        {name: structures.decode(form) for name, form in module["properties"].items()},
    )


def checksum(module: Any, graph_bytes: bytes) -> int:
    """Returns the CRC-32 of the graph file followed by the `module` member, however laid out."""
    return zlib.crc32(json.dumps(module, sort_keys=True).encode(), zlib.crc32(graph_bytes))


def _encode_method(method: Method) -> dict[str, Any]:
    parameters = [
        {
            "name": name,
            "kind": parameter.kind.name,
            "optional": name in method.optional,
            "value": structures.encode(method.arguments[name]),
        }
        for name, parameter in method.parameters.parameters.items()
    ]
    return {"parameters": parameters, "result": structures.encode(method.result)}


def _decode_method(form: dict[str, Any]) -> Method:
    described = form["parameters"]
    return Method(
        inspect.Signature([inspect.Parameter(p["name"], _KINDS[p["kind"]]) for p in described]),
        {p["name"]: structures.decode(p["value"]) for p in described},
        [p["name"] for p in described if p["optional"]],
        structures.decode(form["result"]),
    )
