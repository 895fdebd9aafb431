"""The parts of `pyglet.image` and `pyglet.text` that gym's tasks draw with."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Sequence

import numpy as np

from tf_util.legacy.shims.pyglet import gl

if TYPE_CHECKING:
    from pygame import Surface


class ImageData:
    """RGB or RGBA bytes, whose rows go from the bottom up unless `pitch` is negative."""

    def __init__(
        self, width: int, height: int, format: str, data: bytes, pitch: int | None = None
    ) -> None:
        if format not in ("RGB", "RGBA"):
            raise NotImplementedError(f"tf-util draws RGB and RGBA images, not {format}.")
        self.width, self.height = width, height
        self.data = bytes(data)
        rows = np.frombuffer(self.data, np.uint8, height * width * len(format))
        self._rows = rows.reshape(height, width, -1)[:: -1 if pitch and pitch < 0 else 1]

    def get_data(self) -> bytes:
        """Returns the bytes as they were given."""
        return self.data

    def get_image_data(self) -> ImageData:
        """Returns the image itself, which also serves as its buffer and its texture."""
        return self

    get_texture = get_image_data

    def rgba(self) -> np.ndarray:
        """Returns the pixels, `[height, width, 4]`, bottom row first."""
        missing = 4 - self._rows.shape[2]
        return np.pad(self._rows, [(0, 0), (0, 0), (0, missing)], constant_values=255)

    def blit(
        self,
        x: float,
        y: float,
        z: float = 0,
        width: float | None = None,
        height: float | None = None,
    ) -> None:
        """Draws the image, times the current colour, with its bottom left at `(x, y)`."""
        context = gl.current.context
        context.blit(self.rgba(), (x, y, width or self.width, height or self.height), context.color)


def load(filename: str) -> ImageData:
    """Reads an image file."""
    import pygame

    return _from_surface(pygame.image.load(filename))


class BufferManager:
    """Reads back what has been drawn."""

    def get_color_buffer(self) -> ImageData:
        """Returns the pixels of the current viewport."""
        x, y, width, height = gl.current.context.viewport
        pixels = gl.current.context.canvas.pixels(x + width, y + height)[y:, x:]
        return ImageData(width, height, "RGBA", pixels.tobytes())


class Label:
    """One line of text, in pygame's own font. `color` is four bytes."""

    def __init__(
        self,
        text: str = "",
        font_name: str | None = None,
        font_size: float = 12,
        *,
        color: Sequence[int] = (255, 255, 255, 255),
        x: float = 0,
        y: float = 0,
        anchor_x: str = "left",
        anchor_y: str = "baseline",
        **_: object,
    ) -> None:
        self.text, self.font_size, self.color = text, font_size, color
        self.x, self.y, self.anchor_x, self.anchor_y = x, y, anchor_x, anchor_y

    def draw(self) -> None:
        """Draws the text."""
        image = _white_text(self.text, self.font_size)
        height, width = image.shape[:2]
        x = self.x - width * {"left": 0, "center": 0.5, "right": 1}[self.anchor_x]
        y = self.y - height * {"bottom": 0, "baseline": 0.2, "center": 0.5, "top": 1}[self.anchor_y]
        gl.current.context.blit(image, (x, y, width, height), [part / 255 for part in self.color])


@functools.lru_cache(maxsize=64)
def _white_text(text: str, points: float) -> np.ndarray:
    import pygame

    pygame.font.init()
    # A point is 4/3 of a pixel, and pygame shrinks its own font to 11/16.
    font = pygame.font.Font(None, round(points * 4 / 3 * 16 / 11))
    return _from_surface(font.render(text or " ", True, (255, 255, 255))).rgba()


def _from_surface(surface: Surface) -> ImageData:
    import pygame

    width, height = surface.get_size()
    return ImageData(width, height, "RGBA", pygame.image.tostring(surface, "RGBA", True))
