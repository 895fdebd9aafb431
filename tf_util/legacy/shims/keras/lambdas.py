"""Loads the functions of `Lambda` layers, which Keras saves as one Python's bytecode."""

from __future__ import annotations

import marshal
from types import CodeType, SimpleNamespace
from typing import Any


def patch(generic_utils: Any) -> None:
    """Patches Keras 2.2.4 or tf-keras, which would run foreign bytecode as this Python's."""
    generic_utils.marshal = SimpleNamespace(dumps=marshal.dumps, loads=_load_code)


def _load_code(data: bytes) -> CodeType:
    from tf_util.legacy.shims.old_pickles import functions

    return functions.code_from_marshal(data)
