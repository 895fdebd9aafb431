"""The names that Pillow has removed."""

from __future__ import annotations

from typing import Any

from tf_util.legacy.imports import patching
from tf_util.legacy.imports.library import Library
from tf_util.legacy.imports.parts import Part

PILLOW = Part("pillow", "Pillow", requirements={"PIL": "pillow"})


def _image(image: Any) -> None:
    renamed = {"ANTIALIAS": "LANCZOS", "CUBIC": "BICUBIC", "LINEAR": "BILINEAR"}
    patching.supply_renamed(image, {**renamed, "PILLOW_VERSION": "__version__"})


def _draw(draw: Any) -> None:
    def textsize(self: Any, text: str, *args: Any, **kwargs: Any) -> tuple[int, int]:
        return self.textbbox((0, 0), text, *args, **kwargs)[2:]

    patching.supply(draw.ImageDraw, textsize=textsize, multiline_textsize=textsize)


def _font(font: Any) -> None:
    for kind in (font.ImageFont, font.FreeTypeFont):
        patching.supply(kind, getsize=lambda self, text: self.getbbox(text)[2:])


LIBRARY = Library(
    "PIL",
    patches={"PIL.Image": _image, "PIL.ImageDraw": _draw, "PIL.ImageFont": _font},
    parts=[PILLOW],
    needs={"PIL": PILLOW},
)
