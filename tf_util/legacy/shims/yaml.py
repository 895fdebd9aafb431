"""PyYAML's `load` without a loader."""

from typing import Any

from tf_util.legacy.imports.library import Library


def _patch(yaml: Any) -> None:
    """PyYAML 6 wants a loader; 5.1 used this one, which runs no code from the file."""
    if hasattr(yaml, "FullLoader"):
        for name in ("load", "load_all"):
            getattr(yaml, name).__defaults__ = (yaml.FullLoader,)


LIBRARY = Library("yaml", patches={"yaml": _patch})
