"""Histogram summaries of weights and gradients, grouped by variable name."""

from __future__ import annotations

import re
import warnings
from typing import Iterable, Mapping

from tf_util.errors import ArgumentError
from tf_util.graph.backend import Tensor, Variable, tf


def variable_summaries(
    vars_: Iterable[Variable], groups: Mapping[str, str] | None = None, scope: str = "weights"
) -> Tensor:
    r"""Returns one merged summary that holds a histogram for each group of variables.

    NaN and infinity do not stop training. They are left out of the histogram, and at each step
    that has any, their count is logged as the scalar `<tag>/non_finite`.

    Args:
        vars_: The variables.
        groups: Maps a group's name to a regular expression, which is matched from the start of
            each variable's name. The name may refer to the match, so `{r"\1": r"(\w+)/"}` makes
            a group of each top scope. Groups may overlap, and an empty one warns. By default
            there is one group, "all".
        scope: Each histogram's tag is `scope/name`.

    Returns:
        A scalar string tensor for `FileWriter.add_summary`; an empty summary if nothing matched.

    >>> _ = U.dense(tf.zeros([1, 2]), 3, "pi"), U.dense(tf.zeros([1, 2]), 1, "vf")
    >>> summary = U.variable_summaries(tf.trainable_variables(), {r"\1": r"(\w+)/"})
    >>> tf.global_variables_initializer().run()
    >>> [(v.tag, v.histo.num) for v in tf.Summary.FromString(summary.eval()).value]
    [('weights/pi', 9.0), ('weights/vf', 3.0)]
    """
    return _summarize([(variable, variable) for variable in vars_], groups, scope)


def gradient_summaries(
    grad_vars: Iterable[tuple[Tensor | None, Variable]],
    groups: Mapping[str, str] | None = None,
    scope: str = "gradients",
) -> Tensor:
    """Returns one merged summary that holds a histogram for each group of gradients.

    Args:
        grad_vars: (gradient, variable) pairs, as from `Optimizer.compute_gradients`. None
            gradients are skipped, and sparse ones count as dense.
        groups: As in `variable_summaries`, matched against the variables' names.
        scope: Each histogram's tag is `scope/name`.
    """
    return _summarize([pair for pair in grad_vars if pair[0] is not None], groups, scope)


def _summarize(
    pairs: list[tuple[Tensor, Variable]], groups: Mapping[str, str] | None, scope: str
) -> Tensor:
    # Templates of different groups may give one name; a variable still counts once in it.
    members: dict[str, dict[int, Tensor]] = {}
    for template, pattern in (groups or {"all": ".*"}).items():
        names = _group_names(template, pattern, [variable.name for _, variable in pairs])
        if not names:
            warnings.warn(
                f"Summary group {template!r} of {scope!r} is empty: "
                f"nothing to summarize has a name that matches {pattern!r}.",
                stacklevel=3,
            )
        for index, name in names.items():
            members.setdefault(name, {})[index] = pairs[index][0]
    summaries = [
        summary
        for name, tensors in members.items()
        for summary in _histogram(f"{scope}/{name}", tensors.values())
    ]
    return tf.summary.merge(summaries) if summaries else tf.constant(b"")


def _group_names(template: str, pattern: str, variable_names: list[str]) -> dict[int, str]:
    """Returns the group name for the position of each variable name that matches."""
    try:
        matches = map(re.compile(pattern).match, variable_names)
        return {index: match.expand(template) for index, match in enumerate(matches) if match}
    except (re.error, IndexError) as error:
        raise ArgumentError(
            f"`groups` has a bad entry {template!r}: {pattern!r} ({error}). "
            "It must map a name to a regular expression."
        ) from error


def _histogram(tag: str, tensors: Iterable[Tensor]) -> list[Tensor]:
    """Returns a histogram of the finite values, and a count of the others."""
    values = tf.concat([tf.cast(tf.reshape(tensor, [-1]), tf.float64) for tensor in tensors], 0)
    finite = tf.boolean_mask(values, tf.is_finite(values))
    histogram = tf.summary.histogram(tag, finite)

    # The raw op takes a list of tags, so an empty list keeps healthy runs free of the scalar.
    count = tf.size(values) - tf.size(finite)
    shown = tf.minimum(count, 1)
    non_finite = tf.raw_ops.ScalarSummary(
        tags=tf.fill([shown], f"{histogram.op.name}/non_finite"), values=tf.fill([shown], count)
    )
    tf.add_to_collection(tf.GraphKeys.SUMMARIES, non_finite)
    return [histogram, non_finite]
