"""The names that Pillow has removed."""

from types import ModuleType

from tf_util.legacy.imports import patching
from tf_util.legacy.imports.library import Library


def _patch(image: ModuleType) -> None:
    patching.supply_renamed(
        image, {"ANTIALIAS": "LANCZOS", "CUBIC": "BICUBIC", "LINEAR": "BILINEAR"}
    )


LIBRARY = Library("PIL", patches={"PIL.Image": _patch})
