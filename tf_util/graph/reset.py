"""Starting over with an empty default graph."""

from __future__ import annotations

from typing import Any

from tf_util.errors import ArgumentError
from tf_util.graph.backend import tf
from tf_util.graph.initialization import ALREADY_INITIALIZED
from tf_util.graph.values import VALUE_SETTERS

VARIABLES: dict[Any, Any] = {}
"""A dictionary for the caller's own use. The old copies had it, and never filled it."""


def reset() -> None:
    """Starts a new default graph, with an empty placeholder cache, and empties the public records.

    Raises:
        ArgumentError: The call is inside a `with` block of a graph or session.
    """
    try:
        tf.reset_default_graph()
    except AssertionError:
        raise ArgumentError(
            "reset() cannot replace the graph inside `with graph.as_default():` or "
            "`with session:`. Call it after that block, or enter a new tf.Graph()."
        ) from None
    ALREADY_INITIALIZED.forget()
    VALUE_SETTERS.clear()
    VARIABLES.clear()
