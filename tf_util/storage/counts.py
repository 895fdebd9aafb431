"""The check of an argument that counts something: epochs, steps, files."""

from __future__ import annotations

import numbers
from typing import Any

from tf_util.errors import ArgumentError


def check_count(argument: str, count: Any) -> int:
    """Returns the count as an int if it is a whole number from 0 up."""
    is_number: bool = isinstance(count, numbers.Real)
    if not is_number or count < 0 or count % 1 != 0:
        raise ArgumentError(f"{argument} must be a whole number from 0 up, not {count!r}.")
    return int(count)
