"""Draws points, lines, polygons and images into an array, on the pixels that OpenGL would pick.

A pixel is filled if its centre is inside the shape. pygame and Pillow round the corners instead,
which changes CarRacing's 96 x 96 observations all along the edge of the road.
"""

from __future__ import annotations

import math
from typing import Callable, Sequence

import numpy as np

# Red, green, blue and alpha, from 0 to 1.
Color = Sequence[float]


class Canvas:
    """A frame as a list of drawing steps, which cost nothing until its pixels are asked for.

    Coordinates are in pixels, and row 0 is at the bottom.
    """

    def __init__(self) -> None:
        self.clear((0, 0, 0, 1))

    def clear(self, color: Color) -> None:
        """Starts a new frame."""
        self._background = color
        self._steps: list[Callable[[np.ndarray], None]] = []

    def add(self, step: Callable[[np.ndarray], None]) -> None:
        """Adds a function that draws into the pixels."""
        self._steps.append(step)

    def pixels(self, width: int, height: int) -> np.ndarray:
        """Returns the bottom left of the frame as RGBA bytes, `[height, width, 4]`."""
        pixels = np.empty((height, width, 4), np.uint8)
        _words(pixels)[:] = _words(_bytes(self._background))
        for step in self._steps:
            step(pixels)
        return pixels


def fill_polygons(pixels: np.ndarray, polygons: np.ndarray, colors: Sequence[Color]) -> None:
    """Fills `polygons`, `[count, corners, 2]`, in order."""
    size = pixels.shape[1::-1]
    polygons = np.round(polygons * 256) / 256  # OpenGL's subpixel grid.
    starts, stops = _pixel_range(polygons.min(1), polygons.max(1), size)
    for i in np.flatnonzero((starts < stops).all(1)).tolist():
        (left, bottom), (right, top) = starts[i], stops[i]
        x0, y0 = polygons[i].T
        x1, y1 = np.concatenate([polygons[i, 1:], polygons[i, :1]]).T
        rows = np.arange(bottom, top)[:, None] + 0.5
        slopes = (x1 - x0) / np.where(y0 == y1, 1, y1 - y0)
        crosses = (y0 <= rows) != (y1 <= rows)
        edges = np.sort(np.where(crosses, x0 + (rows - y0) * slopes, np.inf))
        columns = np.arange(left, right) + 0.5
        inside = columns >= edges[:, :1]
        for edge in range(1, crosses.sum(1).max()):
            inside ^= columns >= edges[:, edge, None]
        _paint(pixels[bottom:top, left:right], inside, colors[i])


def draw_line(
    pixels: np.ndarray, ends: np.ndarray, color: Color, width: float, dashes: int
) -> None:
    """Draws from `ends[0]` to `ends[1]`. Bit `i % 16` of `dashes` says whether pixel `i` shows."""
    if abs(ends[1, 1] - ends[0, 1]) > abs(ends[1, 0] - ends[0, 0]):
        pixels, ends = pixels.transpose(1, 0, 2), ends[:, ::-1]
    (x0, y0), (x1, y1) = ends
    columns = np.arange(*_pixel_range(min(x0, x1), max(x0, x1), pixels.shape[1]))
    columns = columns[dashes >> np.abs(columns + 0.5 - x0).astype(int) % 16 & 1 == 1]
    if columns.size:
        thickness = max(1, round(width))
        centres = y0 + (columns + 0.5 - x0) * (y1 - y0) / (x1 - x0)
        rows = np.ceil(centres - thickness / 2 - 0.5).astype(int) + np.arange(thickness)[:, None]
        seen = (rows >= 0) & (rows < len(pixels))
        where = rows[seen], np.broadcast_to(columns, rows.shape)[seen]
        pixels[where] = _blend(pixels[where], np.clip(color, 0, 1))


def draw_image(pixels: np.ndarray, image: np.ndarray, matrix: np.ndarray, tint: Color) -> None:
    """Draws RGBA bytes times `tint`, on the unit square as the 3 x 3 `matrix` places it."""
    if math.isclose(np.linalg.det(matrix), 0, abs_tol=1e-9):
        return
    corners = np.array([[0, 0, 1], [1, 0, 1], [0, 1, 1], [1, 1, 1]]) @ matrix[:2].T
    (left, bottom), (right, top) = _pixel_range(corners.min(0), corners.max(0), pixels.shape[1::-1])
    y, x = np.ogrid[bottom:top, left:right]
    u, v = (a * (x + 0.5) + b * (y + 0.5) + c for a, b, c in np.linalg.inv(matrix)[:2])
    inside = (u >= 0) & (u < 1) & (v >= 0) & (v < 1)
    rows, columns = v[inside] * image.shape[0], u[inside] * image.shape[1]
    colors = image[rows.astype(int), columns.astype(int)] * np.clip(tint, 0, 1) / 255
    region = pixels[bottom:top, left:right]
    region[inside] = _blend(region[inside], colors)


def _pixel_range(
    low: np.ndarray | float, high: np.ndarray | float, size: Sequence[int] | int
) -> np.ndarray:
    """Returns the first pixel whose centre is at least `low`, and the same for `high`."""
    return np.clip(np.nan_to_num(np.ceil(np.array([low, high]) - 0.5)), 0, size).astype(int)


def _paint(region: np.ndarray, inside: np.ndarray, color: Color) -> None:
    if color[3] >= 1:
        np.copyto(_words(region), _words(_bytes(color)), where=inside)
    else:
        region[inside] = _blend(region[inside], np.clip(color, 0, 1))


def _blend(below: np.ndarray, colors: np.ndarray) -> np.ndarray:
    alpha = colors[..., 3:]
    return np.rint(colors * 255 * alpha + below * (1 - alpha))


def _bytes(color: Color) -> np.ndarray:
    single = np.array(color, np.float32).tolist()  # OpenGL's 0.9 is 229, not 230.
    return np.array([round(min(max(part, 0), 1) * 255) for part in single], np.uint8)


def _words(rgba: np.ndarray) -> np.ndarray:
    """Views each pixel as one number, which is several times faster to fill."""
    return rgba.view(np.uint32)[..., 0]
