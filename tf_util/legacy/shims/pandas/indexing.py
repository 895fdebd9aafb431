"""Indexing and assignment as in pandas 0.25: `ix`, and what pandas 3 has changed."""

from __future__ import annotations

import functools
import sys
import warnings
from typing import Any, Callable

import numpy as np
import pandas as pd

from tf_util.legacy.errors import announce
from tf_util.legacy.imports import patching
from tf_util.legacy.shims import calls
from tf_util.legacy.shims.pandas import PANDAS

_NUMERIC_LABELS = ("integer", "floating", "mixed-integer", "mixed-integer-float", "empty")


def patch(pandas: Any) -> None:
    """Supplies `ix`. On pandas 3, restores what can be, and reports the writes that are lost."""
    if not hasattr(pd.DataFrame, "ix"):
        for kind in (pd.DataFrame, pd.Series):
            patching.supply(kind, ix=property(_MixedIndexer))
    if int(pandas.__version__.partition(".")[0]) < 3:
        return
    calls.override(pd.Series, "__getitem__")(_label_or_position)
    internals = pandas.core.internals
    _widen_on_assignment(internals.blocks.Block)
    # pandas only warns that `table[a][s] += x` does nothing, and the program would learn nothing.
    warnings.simplefilter("error", pandas.errors.ChainedAssignmentError)
    for name in ("setitem", "setitem_inplace"):
        _report_writes_to_views(internals.SingleBlockManager, name)


class _MixedIndexer:
    """`ix`: as `loc`, but an integer is a position along an axis whose labels are not numbers."""

    def __init__(self, data: Any) -> None:
        self._data = data

    def __getitem__(self, key: Any) -> Any:
        return self._data.loc[self._labels(key)]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._data.loc[self._labels(key)] = value

    def _labels(self, key: Any) -> Any:
        axes = self._data.axes
        if isinstance(key, tuple) and len(key) == len(axes):
            return tuple(map(_as_labels, axes, key))
        return _as_labels(axes[0], key)


def _as_labels(axis: pd.Index, key: Any) -> Any:
    if not _is_position(axis, key):
        return key
    if not axis.is_unique:
        raise KeyError(f"ix cannot take position {key!r} among repeated labels. Use iloc.")
    return axis[key]


def _is_position(axis: pd.Index, key: Any) -> bool:
    if isinstance(axis, pd.MultiIndex) or axis.inferred_type in _NUMERIC_LABELS:
        return False
    if isinstance(key, slice):
        key = [bound for bound in (key.start, key.stop) if bound is not None]
    items = key if isinstance(key, (list, range, np.ndarray)) else [key]
    return len(items) > 0 and all(map(pd.api.types.is_integer, items))


def _label_or_position(plain: Callable[..., Any], series: pd.Series, key: Any) -> Any:
    try:
        return plain(series, key)
    except KeyError:
        if not _is_position(series.index, key):
            raise
    return series.iloc[key]


def _widen_on_assignment(block: Any) -> None:
    """A float that was put in a column of integers made it a column of floats."""
    plain = block.coerce_to_target_dtype
    block.coerce_to_target_dtype = lambda self, other, raise_on_upcast: plain(self, other, False)


def _report_writes_to_views(manager: Any, name: str) -> None:
    plain = getattr(manager, name)

    @functools.wraps(plain)
    def write(self: Any, *args: Any, **kwargs: Any) -> Any:
        if not self._has_no_reference(0) and _is_assignment_by_program():
            announce(
                "On pandas 3, assigning to a row or column that was taken from a DataFrame does "
                f"not change the DataFrame, as it once did. For that, run `{PANDAS.command}`."
            )
        return plain(self, *args, **kwargs)

    setattr(manager, name, write)


def _is_assignment_by_program() -> bool:
    frame = sys._getframe(2)
    while frame.f_back and calls.package_of(frame.f_back) == "pandas":
        frame = frame.f_back
    return frame.f_code.co_name == "__setitem__" and calls.is_program(frame, ["pandas"])
