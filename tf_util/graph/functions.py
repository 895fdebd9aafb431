"""A piece of graph as a Python function."""

from __future__ import annotations

import copy
from typing import Any, Callable, Iterable, Mapping, Sequence

import numpy as np

from tf_util.calls.prepared import PreparedCall
from tf_util.core.backend import tf, tf2
from tf_util.core.inspection import name_of
from tf_util.core.types import Graph, Session
from tf_util.errors import ArgumentError, CallError
from tf_util.graph.sessions import require_session


def function(
    inputs: Iterable[Any],
    outputs: Any,
    updates: Any = None,
    givens: Mapping[Any, Any] | None = None,
    *,
    check_nan: bool = False,
) -> _Function:
    """Returns a function that feeds `inputs`, runs `updates` and returns the value of `outputs`.

    Call it with the inputs by position or by name; it also takes `sess`, `options` and
    `run_metadata`. Values are converted as by `Session.run`, and axes of size 1 are added or
    dropped to fit. The call is prepared once per session, and is safe from several threads.

    Args:
        inputs: Placeholders, or objects with `make_feed_dict`.
        outputs: A list gives a list and a dict a dict. Anything else is fetched as one item.
        updates: An op, or several, to run in each call.
        givens: Default values for placeholders. An argument beats its entry.
        check_nan: Raise `RuntimeError` if an output holds NaN.

    >>> x, y = tf.placeholder(tf.int32, [], name="x"), tf.placeholder(tf.int32, [], name="y")
    >>> f = U.function([x, y], 3 * x + 2 * y, givens={y: 0})
    >>> print(f(2), f(x=3), f(2, 2))
    6 9 10
    """
    if isinstance(outputs, list):
        return _Function(inputs, outputs, updates, givens, check_nan)
    kind = _DictFunction if isinstance(outputs, dict) else _ItemFunction
    return kind(inputs, outputs, updates, givens, check_nan)


class _Function:
    """What `function` returns for a list of outputs: a call gives the list of their values."""

    def __init__(
        self,
        inputs: Iterable[Any],
        outputs: Any,
        updates: Any = None,
        givens: Mapping[Any, Any] | None = None,
        check_nan: bool = False,
    ) -> None:
        if isinstance(inputs, (tf.Tensor, tf2.Variable)):
            raise CallError(f"`inputs` must be a list. Write [{name_of(inputs)}].")
        self.inputs = list(inputs)
        self.givens = {} if givens is None else givens
        self.check_nan = check_nan
        self.find_session = require_session
        self._inputs = Inputs(self.inputs)
        self._outputs = list(outputs)
        updates = _as_ops(updates)
        with _graph_of([self._outputs, updates, self.inputs]).as_default():
            self.update_group = tf.group(*updates)
        self.outputs_update = [*self._outputs, self.update_group]
        self._fetches = self.outputs_update if updates else self._outputs
        self._calls: dict[tuple[Any, ...], PreparedCall] = {}
        self._lacks_outputs = any(output is None for output in self._outputs)
        # Most calls pass each input by position and need no binding.
        is_direct = self._inputs.are_tensors and not self._lacks_outputs
        self._direct_count = len(self.inputs) if is_direct else None
        self._direct = PreparedCall(self._fetches, self.inputs, adjust=True)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Runs the graph in `sess=`, or else in the default session."""
        sess = kwargs.pop("sess") if "sess" in kwargs and "sess" not in self._inputs.names else None
        sess = self.find_session(sess, "A tf_util function")
        if len(args) == self._direct_count and not kwargs and not self.givens:
            results = self._direct(sess, args)
        else:
            results = self._bind_and_run(sess, args, kwargs)
        del results[len(self._outputs) :]
        if self.check_nan:
            self._refuse_nan(results)
        return self._present(results)

    def _present(self, results: list[Any]) -> Any:
        return results

    def _bind_and_run(self, sess: Session, args: Sequence[Any], kwargs: Any) -> list[Any]:
        if self._lacks_outputs:
            raise CallError("`outputs` holds None. To run only updates, pass `outputs=[]`.")
        feed_dict, run_keywords = self._inputs.bind(args, kwargs, self.givens)
        keys = tuple(feed_dict)
        call = self._calls.get(keys)
        if call is None:
            call = self._calls[keys] = PreparedCall(self._fetches, keys, adjust=True)
        try:
            return call(sess, list(feed_dict.values()), run_keywords)
        except tf.errors.InvalidArgumentError as error:
            # Leaving out an input is fine unless the graph needs it, which only the run can tell.
            missing = self._inputs.missing_in(error.message)
            if not missing:
                raise
            message = f"Missing input {missing[0]!r}. Pass it, or give it a default in `givens`."
            raise _MissingInputError(None, None, message) from None

    def _refuse_nan(self, results: list[Any]) -> None:
        for index, result in enumerate(results):
            # Only NaN differs from itself, whatever the dtype.
            if any(np.any(leaf != leaf) for leaf in tf.nest.flatten(result)):
                name = name_of(self._outputs[index])
                raise RuntimeError(f"Nan detected in output {index} ({name}).")


class _ItemFunction(_Function):
    def __init__(self, inputs: Iterable[Any], output: Any, *rest: Any) -> None:
        super().__init__(inputs, [output], *rest)

    def _present(self, results: list[Any]) -> Any:
        return results[0]


class _DictFunction(_Function):
    def __init__(self, inputs: Iterable[Any], outputs: dict[Any, Any], *rest: Any) -> None:
        super().__init__(inputs, outputs.values(), *rest)
        self._template = copy.copy(outputs)

    def _present(self, results: list[Any]) -> Any:
        mapping = copy.copy(self._template)
        for key, result in zip(self._template, results):
            mapping[key] = result
        return mapping


class _MissingInputError(tf.errors.InvalidArgumentError, CallError):
    """Some copies asserted and others left it to TensorFlow, so both `except`s catch this."""


def mem_friendly_function(
    nondata_inputs: Sequence[Any], data_inputs: Sequence[Any], outputs: Any, batch_size: int
) -> Callable[..., Any]:
    """Returns a function that averages `outputs` over rows, running `batch_size` rows at a time.

    Each output must be a sum over rows: result = (sum of the outputs of all chunks) / rows.
    The function takes the values of `nondata_inputs`, then those of `data_inputs`, which have
    shape `[rows, ...]`, and `sess=`.
    """
    if batch_size < 1:
        raise ArgumentError(f"`batch_size` must be at least 1, not {batch_size}.")
    is_list = isinstance(outputs, list)
    run_chunk = function([*nondata_inputs, *data_inputs], outputs if is_list else [outputs])

    def run_in_chunks(*values: Any, sess: Session | None = None) -> Any:
        if len(values) != len(run_chunk.inputs):
            raise CallError(f"Expected {len(run_chunk.inputs)} arguments, got {len(values)}.")
        fixed, data = values[: len(nondata_inputs)], values[len(nondata_inputs) :]
        lengths = [len(array) for array in data]
        if len(set(lengths)) != 1 or not lengths[0]:
            raise ArgumentError(f"The data inputs need one length above 0, but have {lengths}.")
        totals: list[Any] = []
        for start in range(0, lengths[0], batch_size):
            sums = run_chunk(*fixed, *[a[start : start + batch_size] for a in data], sess=sess)
            totals = [total + part for total, part in zip(totals, sums)] if start else sums
        means = [total / lengths[0] for total in totals]
        return means if is_list else means[0]

    return run_in_chunks


def _as_ops(updates: Any) -> list[Any]:
    if updates is None:
        return []
    is_single = isinstance(updates, (tf.Operation, tf.Tensor, tf2.Variable))
    return [updates] if is_single else list(updates)


def _graph_of(structure: Any) -> Graph:
    graphs = (getattr(item, "graph", None) for item in tf.nest.flatten(structure))
    return next((graph for graph in graphs if graph is not None), tf.get_default_graph())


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
