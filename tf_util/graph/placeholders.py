"""One placeholder per name and graph."""

from __future__ import annotations

from typing import Any

from tf_util.errors import ArgumentError, UnknownNameError
from tf_util.graph.backend import Tensor, ensure_graph_mode, tf
from tf_util.graph.shapes import static_shape
from tf_util.graph.state import cached_on


def get_placeholder(name: str, dtype: Any, shape: Any) -> Tensor:
    """Returns the default graph's placeholder called `name`, and makes it the first time.

    Raises:
        ArgumentError: It was made with another dtype or shape.

    >>> ob = U.get_placeholder("ob", tf.float32, [None, 4])
    >>> ob is U.get_placeholder("ob", "float32", (None, 4)) is U.get_placeholder_cached("ob")
    True
    """
    ensure_graph_mode()
    cache = _cache()
    dtype, shape = tf.as_dtype(dtype), tf.TensorShape(shape)
    asked = (dtype.name, None if shape.rank is None else shape.as_list())
    if name not in cache:
        cache[name] = tf.placeholder(dtype, shape, name=name), asked
    placeholder, made = cache[name]
    if asked not in (made, (placeholder.dtype.name, static_shape(placeholder))):
        raise ArgumentError(
            f"Placeholder {name!r} is {made[0]} with shape {made[1]}, not {asked[0]} with shape "
            f"{asked[1]}. Use the same dtype and shape, or another name."
        )
    return placeholder


def get_placeholder_cached(name: str) -> Tensor:
    """Returns the placeholder that `get_placeholder` made under `name` in the default graph.

    Raises:
        KeyError: There is none.
    """
    cache = _cache()
    if name not in cache:
        raise UnknownNameError(
            f"The default graph has no placeholder {name!r}, only {sorted(cache)}. "
            "Make it with get_placeholder(name, dtype, shape) first."
        )
    return cache[name][0]


def is_placeholder(x: Any) -> bool:
    """Returns whether `x` is a graph tensor whose op has no inputs; a constant counts too."""
    op = getattr(x, "op", None) if isinstance(x, tf.Tensor) else None
    return op is not None and not len(op.inputs)


def _cache() -> dict[str, Any]:
    return cached_on(tf.get_default_graph(), "placeholders", dict)
