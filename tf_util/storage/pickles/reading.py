"""Reading pickle and joblib files without running code from them."""

from __future__ import annotations

from typing import Any

from tf_util.storage.pickles import limits
from tf_util.storage.pickles.unpicklers import SafeUnpickler, TrustingUnpickler


def unpickle(data: bytes, trusted: bool, classes: tuple[type, ...] = ()) -> Any:
    """Returns the value in the content of a pickle or joblib file."""
    unpickler = TrustingUnpickler if trusted else SafeUnpickler
    return unpickler(limits.decompress(data, trusted), classes).load()
