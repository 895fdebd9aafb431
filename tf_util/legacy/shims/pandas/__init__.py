"""The names, arguments and defaults that pandas has removed since 0.25."""

from tf_util.legacy.imports.library import Library, deferred
from tf_util.legacy.imports.parts import Part

PANDAS = Part(
    "pandas",
    "a pandas in which chained assignment still writes to the frame",
    requirements={"pandas": "pandas<3"},
)


def _patch(pandas: object) -> None:
    for module in ("names", "arguments", "indexing"):
        deferred(f"{__name__}.{module}:patch")(pandas)


LIBRARY = Library(
    "pandas",
    patches={"pandas": _patch},
    parts=[PANDAS],
    prefers={"pandas": PANDAS},
    refused={
        "pandas.Panel": "Use a DataFrame with a MultiIndex, or xarray",
        "pandas.SparseDataFrame": "Use a DataFrame with columns of pandas.SparseDtype",
        "pandas.SparseSeries": "Use a Series of pandas.SparseDtype",
        "pandas.read_msgpack": "Convert the file with pandas 0.25, for example to Parquet",
    },
)
