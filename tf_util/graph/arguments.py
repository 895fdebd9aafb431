"""Turns the arguments of a `function` call into a feed dict."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

from tf_util.errors import CallError
from tf_util.graph.backend import tf, tf2

_RUN_KEYWORDS = ("options", "run_metadata")
_FEED_KEYS = (tf.Tensor, tf2.Variable, tf.SparseTensor, tuple)


class Inputs:
    """The inputs of a `function`, by position and by name."""

    def __init__(self, inputs: Sequence[Any]) -> None:
        for index, item in enumerate(inputs):
            if not (_feeds_itself(item) or isinstance(item, _FEED_KEYS)):
                raise CallError(
                    f"inputs[{index}] must be a placeholder, or have make_feed_dict, "
                    f"but is {item!r}."
                )
        self._inputs = list(inputs)
        self.names = [_keyword(item) for item in inputs]
        self.are_tensors = all(isinstance(x, tf.Tensor) and not _feeds_itself(x) for x in inputs)

    def bind(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], givens: Mapping[Any, Any]
    ) -> tuple[dict[Any, Any], dict[str, Any]]:
        """Returns the feed dict, in which arguments beat `givens`, and the keywords for the run."""
        if len(args) > len(self._inputs):
            raise CallError(f"Got {len(args)} arguments for the inputs {self.names}.")
        pairs = [*givens.items(), *zip(self._inputs, args)]
        run_keywords = {}
        for name, value in kwargs.items():
            if name in self.names or name not in _RUN_KEYWORDS:
                pairs.append((self._named(name, len(args)), value))
            elif value is not None:
                run_keywords[name] = value
        feed_dict = {}
        for item, value in pairs:
            if _feeds_itself(item):
                feed_dict.update(item.make_feed_dict(value))
            elif isinstance(item, tf2.Variable):  # Variables do not hash under V2 behaviour.
                feed_dict[item.graph.as_graph_element(item)] = value
            else:
                feed_dict[item] = value
        return feed_dict, run_keywords

    def missing_in(self, message: str) -> list[str]:
        """Returns the inputs that an error from TensorFlow says were not fed."""
        return [
            name
            for name, item in zip(self.names, self._inputs)
            if name and f"placeholder tensor '{item.name.split(':')[0]}'" in message
        ]

    def _named(self, name: str, positional_count: int) -> Any:
        if name not in self.names:
            raise CallError(f"Unknown argument {name!r}: the inputs are {self.names}.")
        if self.names.count(name) > 1:
            raise CallError(f"Several inputs are called {name!r}. Pass them by position.")
        index = self.names.index(name)
        if index < positional_count:
            raise CallError(f"Input {name!r} was passed both by position and by name.")
        return self._inputs[index]


def _feeds_itself(item: Any) -> bool:
    return hasattr(item, "make_feed_dict")


def _keyword(item: Any) -> str | None:
    name = getattr(item, "name", None)
    return name.split(":")[0].split("/")[-1] if isinstance(name, str) else None
