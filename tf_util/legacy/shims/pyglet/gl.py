"""`pyglet.gl`: the two-dimensional part of OpenGL's immediate mode, drawn without OpenGL."""

from __future__ import annotations

import math
import threading
from typing import Sequence

import numpy as np

from tf_util.legacy.shims.pyglet import canvas

GL_POINTS, GL_LINES, GL_LINE_LOOP, GL_LINE_STRIP, GL_TRIANGLES = range(5)
GL_TRIANGLE_STRIP, GL_TRIANGLE_FAN, GL_QUADS, GL_QUAD_STRIP, GL_POLYGON = range(5, 10)
GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA = 0x302, 0x303
GL_LINE_SMOOTH, GL_LINE_STIPPLE, GL_BLEND = 0xB20, 0xB24, 0xBE2
GL_LINE_SMOOTH_HINT, GL_NICEST = 0xC52, 0x1102
GL_TEXTURE_2D, GL_NEAREST, GL_TEXTURE_MAG_FILTER = 0xDE1, 0x2600, 0x2800
GL_COLOR_BUFFER_BIT = 0x4000

_SOLID = 0xFFFF


class Context:
    """The drawing state of one window, whose units are its pixels."""

    clear_color: canvas.Color = (0, 0, 0, 1)

    def __init__(self, width: int, height: int) -> None:
        self.size = width, height
        self.viewport = 0, 0, width, height
        self.canvas = canvas.Canvas()
        self.matrices = [np.eye(3)]
        self.color: canvas.Color = (1, 1, 1, 1)
        self.line_width, self.dashes = 1.0, _SOLID
        self.enabled: set[int] = set()
        self.mode = GL_POINTS
        self.vertices: list[tuple[float, float]] = []
        self.colors: list[canvas.Color] = []

    def to_pixels(self) -> np.ndarray:
        """Returns the 3 x 3 matrix from the current coordinates to pixels."""
        x, y, width, height = self.viewport
        return _affine(width / self.size[0], height / self.size[1], x, y) @ self.matrices[-1]

    def blit(self, image: np.ndarray, box: Sequence[float], tint: canvas.Color) -> None:
        """Draws RGBA bytes into the box `(x, y, width, height)`."""
        x, y, width, height = box
        matrix = self.to_pixels() @ _affine(width, height, x, y)
        self.canvas.add(lambda pixels: canvas.draw_image(pixels, image, matrix, tint))


class _Current(threading.local):
    """Each thread draws into its own window, as in OpenGL."""

    def __init__(self) -> None:
        self.context = Context(1, 1)


current = _Current()


def _affine(scale_x: float, scale_y: float, x: float, y: float) -> np.ndarray:
    return np.array([[scale_x, 0, x], [0, scale_y, y], [0, 0, 1]], float)


def _multiply(matrix: np.ndarray) -> None:
    matrices = current.context.matrices
    matrices[-1] = matrices[-1] @ matrix


def glPushMatrix() -> None:
    """Saves the current transform."""
    current.context.matrices.append(current.context.matrices[-1])


def glPopMatrix() -> None:
    """Goes back to the saved transform."""
    current.context.matrices.pop()


def glLoadIdentity() -> None:
    """Drops the current transform."""
    current.context.matrices[-1] = np.eye(3)


def glTranslatef(x: float, y: float, z: float) -> None:
    """Moves what is drawn next."""
    _multiply(_affine(1, 1, float(x), float(y)))


def glScalef(x: float, y: float, z: float) -> None:
    """Stretches what is drawn next."""
    _multiply(_affine(float(x), float(y), 0, 0))


def glRotatef(degrees: float, x: float, y: float, z: float) -> None:
    """Turns what is drawn next, anticlockwise."""
    if x or y:
        raise NotImplementedError("tf-util draws in two dimensions, so it rotates only about z.")
    angle = math.radians(degrees) * math.copysign(1, z)
    cos, sin = math.cos(angle), math.sin(angle)
    _multiply(np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]))


def glViewport(x: int, y: int, width: int, height: int) -> None:
    """Squeezes the whole window into this box of pixels."""
    current.context.viewport = x, y, width, height


def glClearColor(red: float, green: float, blue: float, alpha: float) -> None:
    """Sets the background of later frames."""
    Context.clear_color = red, green, blue, alpha


def glClear(buffers: int) -> None:
    """Starts a new frame."""
    current.context.canvas.clear(Context.clear_color)


def glColor4f(red: float, green: float, blue: float, alpha: float = 1.0) -> None:
    """Sets the colour. A shape has that of its last vertex."""
    current.context.color = float(red), float(green), float(blue), float(alpha)


def glLineWidth(width: float) -> None:
    """Sets the width of lines, in pixels."""
    current.context.line_width = width


def glLineStipple(factor: int, pattern: int) -> None:
    """Sets the dashes, as one bit for each of 16 pixels."""
    current.context.dashes = pattern


def glEnable(feature: int) -> None:
    """Switches a feature on. Only dashes need that here."""
    current.context.enabled.add(feature)


def glDisable(feature: int) -> None:
    """Switches a feature off."""
    current.context.enabled.discard(feature)


def glHint(*settings: int) -> None:
    """Does nothing: colours blend by alpha, and neither edges nor images are smoothed."""


def glBegin(mode: int) -> None:
    """Starts a list of vertices, which `mode` groups into shapes."""
    context = current.context
    context.mode, context.vertices, context.colors = mode, [], []


def glVertex3f(x: float, y: float, z: float = 0.0) -> None:
    """Adds a vertex."""
    context = current.context
    context.vertices.append((float(x), float(y)))
    context.colors.append(context.color)


def glEnd() -> None:
    """Adds the shapes to the frame."""
    context = current.context
    mode, vertices, colors = context.mode, context.vertices, context.colors
    matrix, width = context.to_pixels(), context.line_width
    dashes = context.dashes if GL_LINE_STIPPLE in context.enabled else _SOLID

    def draw(pixels: np.ndarray) -> None:
        corners = _corners(mode, len(vertices))
        shapes = (np.array(vertices) @ matrix[:2, :2].T + matrix[:2, 2])[corners]
        shape_colors = [colors[last] for last in corners[:, -1]]
        if mode == GL_POINTS:
            shapes = shapes + np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
        if shapes.shape[1] > 2:
            canvas.fill_polygons(pixels, shapes, shape_colors)
            return
        for ends, color in zip(shapes, shape_colors):
            canvas.draw_line(pixels, ends, color, width, dashes)

    if vertices and (mode != GL_POLYGON or len(vertices) > 2):
        context.canvas.add(draw)


def _corners(mode: int, count: int) -> np.ndarray:
    """Returns the indices of the vertices of each shape, `[shapes, corners]`."""
    stride, offsets = {
        GL_POINTS: (1, [0]),
        GL_LINES: (2, [0, 1]),
        GL_LINE_LOOP: (1, [-1, 0]),
        GL_LINE_STRIP: (1, [0, 1]),
        GL_TRIANGLES: (3, [0, 1, 2]),
        GL_TRIANGLE_STRIP: (1, [0, 1, 2]),
        GL_TRIANGLE_FAN: (1, [0, 1, 2]),
        GL_QUADS: (4, [0, 1, 2, 3]),
        GL_QUAD_STRIP: (2, [0, 1, 3, 2]),
        GL_POLYGON: (1, list(range(count))),
    }[mode]
    corners = np.arange(0, count - max(offsets), stride)[:, None] + offsets
    if mode == GL_TRIANGLE_FAN:
        corners[:, 0] = 0
    return corners


glBlendFunc = glTexParameteri = glHint
glColor3f = glColor4f
glVertex2f = glVertex2i = glVertex3f
