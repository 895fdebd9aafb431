"""h5py 2.10's strings, `Dataset.value` and default file mode."""

from __future__ import annotations

import os
from typing import Any, Callable

from tf_util.legacy.imports import patching
from tf_util.legacy.imports.library import Library
from tf_util.legacy.shims import calls

# `attrs.get` and iteration reach `__getitem__` by way of these.
_THROUGH = ("h5py", "collections", "_collections_abc")


def _patch(h5py: Any) -> None:
    if h5py.version.version_tuple.major < 3:
        return
    import numpy as np

    def encoding(dtype: Any) -> str | None:
        """h5py 2 read variable-length ASCII as bytes and UTF-8 as str, wherever it was stored."""
        string = h5py.check_string_dtype(dtype)
        return string.encoding if string and string.length is None else None

    def convert(value: Any, function: Callable[[Any], Any]) -> Any:
        return np.frompyfunc(function, 1, 1)(value) if np.ndim(value) else function(value)

    @calls.override(h5py.AttributeManager, "__getitem__", _THROUGH)
    def read_attribute(plain: Any, attributes: Any, name: str) -> Any:
        value = plain(attributes, name)
        is_text = isinstance(value, (str, np.ndarray))
        if is_text and encoding(attributes.get_id(name).dtype) == "ascii":
            return convert(value, lambda text: text.encode("utf-8", "surrogateescape"))
        return value

    @calls.override(h5py.AttributeManager, "__setitem__", _THROUGH)
    def write_attribute(plain: Any, attributes: Any, name: str, value: Any) -> None:
        is_bytes = isinstance(value, (list, tuple)) and all(type(each) is bytes for each in value)
        plain(attributes, name, np.asarray(value) if is_bytes else value)  # Of fixed length.

    @calls.override(h5py.Dataset, "__getitem__", _THROUGH)
    def read_dataset(plain: Any, dataset: Any, *args: Any, **kwargs: Any) -> Any:
        value = plain(dataset, *args, **kwargs)
        if isinstance(value, (bytes, np.ndarray)) and encoding(dataset.dtype) == "utf-8":
            return convert(value, bytes.decode)
        return value

    @calls.override(h5py.Dataset, "asstr")
    def as_text(plain: Any, dataset: Any, *args: Any, **kwargs: Any) -> Any:
        return dataset if encoding(dataset.dtype) == "utf-8" else plain(dataset, *args, **kwargs)

    @calls.override(h5py.File, "__init__")
    def open_file(
        plain: Any, file: Any, name: Any, mode: Any = None, *args: Any, **kw: Any
    ) -> None:
        if mode is None and isinstance(name, (str, bytes, os.PathLike)):
            mode = "r" if os.path.exists(name) and not os.access(name, os.W_OK) else "a"
        plain(file, name, mode or "r", *args, **kw)

    patching.supply(h5py.Dataset, value=property(lambda dataset: dataset[()]))
    patching.supply(h5py, highlevel=h5py)


LIBRARY = Library("h5py", patches={"h5py": _patch})
