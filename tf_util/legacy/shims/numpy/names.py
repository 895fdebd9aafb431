"""Gives NumPy back the names that it has removed, and its old rules for mixing types."""

from __future__ import annotations

import builtins
import math
import warnings
from typing import Any

from tf_util.legacy.imports import patching, pickles

_RENAMED = {
    old: new
    for new, olds in {
        "all": "alltrue",
        "any": "sometrue",
        "asmatrix": "mat",
        "bool_": "bool8",
        "bytes_": "bytes0 string_",
        "clongdouble": "clongfloat longcomplex",
        "complex128": "cfloat complex_",
        "complex64": "singlecomplex",
        "cumprod": "cumproduct",
        "exceptions.AxisError": "AxisError",
        "exceptions.ComplexWarning": "ComplexWarning",
        "exceptions.RankWarning": "RankWarning",
        "exceptions.VisibleDeprecationWarning": "VisibleDeprecationWarning",
        "float64": "float_",
        "inf": "Inf Infinity PINF infty",
        "intp": "int0",
        "lib.npyio.DataSource": "DataSource",
        "longdouble": "longfloat",
        "nan": "NAN NaN",
        "ndim": "rank",
        "object_": "object0",
        "prod": "product",
        "round": "round_",
        "sctypeDict": "typeDict",
        "str_": "str0 unicode_",
        "trapezoid": "trapz",
        "uintp": "uint0",
        "void": "void0",
        "vstack": "row_stack",
    }.items()
    for old in olds.split()
}


def patch(np: Any) -> None:
    """Only adds names, so libraries can share the module."""
    if int(np.__version__.partition(".")[0]) >= 2:
        np.set_printoptions(legacy="1.25")  # Logs and file names hold `0.5`, not `np.float64(0.5)`.
        if hasattr(np, "_set_promotion_state"):
            np._set_promotion_state("legacy")
    patching.supply_renamed(np, _RENAMED)
    types = {name: getattr(builtins, name) for name in "bool complex float int object str".split()}
    patching.supply(np, **types, long=int, unicode=str, math=math, warnings=warnings)
    patching.supply(np, NINF=-math.inf, NZERO=-0.0, PZERO=0.0)
    patching.supply(
        np,
        alen=lambda a: len(np.atleast_1d(a)),
        asfarray=lambda a, dtype=float: np.asarray(
            a, dtype if np.issubdtype(dtype, np.inexact) else float
        ),
        asscalar=lambda a: a.item(),
        cast=_Casts(np.asarray),
        in1d=lambda a, b, *args, **kwargs: np.isin(a, b, *args, **kwargs).ravel(),
        msort=lambda a: np.sort(a, axis=0),
        sctypes={
            "int": [np.int8, np.int16, np.int32, np.int64],
            "uint": [np.uint8, np.uint16, np.uint32, np.uint64],
            "float": [np.float16, np.float32, np.float64, np.longdouble],
            "complex": [np.complex64, np.complex128, np.clongdouble],
            "others": [bool, object, bytes, str, np.void],
        },
    )


@pickles.stable_name("Casts")
class _Casts:
    """`np.cast[dtype](x)`."""

    def __init__(self, asarray: Any) -> None:
        self._asarray = asarray

    def __getitem__(self, dtype: Any) -> Any:
        return lambda x: self._asarray(x).astype(dtype)
