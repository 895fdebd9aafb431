"""`pyglet.window`, on pygame. Where there is no display, a window only keeps its frame."""

from __future__ import annotations

import string
import sys
from typing import Callable, TypeVar

import numpy as np

from tf_util.legacy.shims.pyglet import gl, has_display

_Handler = TypeVar("_Handler", bound=Callable[..., object])

# pyglet's key symbols are X11's. Printable keys are their ASCII codes, in pygame too.
_SPECIAL_KEYS = {
    "BACKSPACE": 0xFF08,
    "TAB": 0xFF09,
    "RETURN": 0xFF0D,
    "ESCAPE": 0xFF1B,
    "LEFT": 0xFF51,
    "UP": 0xFF52,
    "RIGHT": 0xFF53,
    "DOWN": 0xFF54,
}
KEYS = {
    **_SPECIAL_KEYS,
    **{letter.upper(): ord(letter) for letter in string.ascii_lowercase},
    **{f"_{digit}": ord(digit) for digit in string.digits},
    "ENTER": _SPECIAL_KEYS["RETURN"],
    "SPACE": ord(" "),
}


class Window:
    """A frame to draw into, which `flip` shows. pygame has one window, so all frames share it."""

    def __init__(self, width: int = 640, height: int = 480, caption: str = "", **_: object) -> None:
        self.width, self.height, self.caption = int(width), int(height), caption
        self.context = gl.Context(self.width, self.height)
        self.visible, self.has_exit = has_display(), False
        self._is_shown = False
        self.switch_to()

    def switch_to(self) -> None:
        """Sends later drawing here."""
        gl.current.context = self.context

    def clear(self) -> None:
        """Starts a new frame."""
        self.context.canvas.clear(gl.Context.clear_color)

    def flip(self) -> None:
        """Shows the frame, without waiting for the screen."""
        if self.visible:
            self.show(self.context.canvas.pixels(self.width, self.height)[::-1, :, :3])

    def show(self, image: np.ndarray) -> None:
        """Shows RGB bytes, `[height, width, 3]`, top row first."""
        import pygame

        screen, self._is_shown = pygame.display, True
        self._quit = screen.quit  # `close` may run at exit, when nothing can be imported.
        size = image.shape[1::-1]
        surface = screen.get_surface()
        if surface is None or surface.get_size() != size:
            screen.init()
            screen.set_caption(self.caption or sys.argv[0])
            surface = screen.set_mode(size)
        surface.blit(pygame.image.frombuffer(image.tobytes(), size, "RGB"), (0, 0))
        screen.flip()

    def dispatch_events(self) -> None:
        """Calls the handlers of the keys that were pressed, and of the close button."""
        if not self._is_shown:
            return
        import pygame

        pygame.display.init()  # Closing another frame has shut it down.
        symbols = {getattr(pygame, f"K_{name}"): code for name, code in _SPECIAL_KEYS.items()}
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                self.on_close()
            elif event.type in (pygame.KEYDOWN, pygame.KEYUP):
                handler = self.on_key_press if event.type == pygame.KEYDOWN else self.on_key_release
                handler(symbols.get(event.key, event.key), 0)

    def event(self, handler: _Handler) -> _Handler:
        """Makes a function the handler of the event that it is named after."""
        setattr(self, handler.__name__, handler)
        return handler

    def on_key_press(self, symbol: int, modifiers: int) -> None:
        """For the program to replace."""

    def on_key_release(self, symbol: int, modifiers: int) -> None:
        """For the program to replace."""

    def on_close(self) -> None:
        """For the program to replace."""
        self.has_exit = True

    def set_caption(self, caption: str) -> None:
        """Sets the title, if the window has not been shown yet."""
        self.caption = caption

    def set_visible(self, visible: bool = True) -> None:
        """Says whether later frames are shown."""
        self.visible = visible and has_display()

    def close(self) -> None:
        """Takes the window off the screen."""
        if self._is_shown:
            self._is_shown = False
            self._quit()
