"""Arranges the stand-ins under pyglet's names."""

from __future__ import annotations

import functools
from types import ModuleType
from typing import Sequence

from tf_util.legacy.imports.library import refusal
from tf_util.legacy.shims.pyglet import ADVICE, gl, images, window


class _Module(ModuleType):
    def __init__(self, name: str, **members: object) -> None:
        super().__init__(name)
        vars(self).update(members, __all__=list(members))

    def __getattr__(self, name: str) -> object:
        raise AttributeError(_refusal(f"{self.__name__}.{name}"))


def load(name: str, fromlist: Sequence[str]) -> ModuleType:
    """Returns the module for `from <name> import <fromlist>`."""
    try:
        module = functools.reduce(getattr, name.split(".")[1:], _pyglet())
        for member in set(fromlist) - {"*"}:
            getattr(module, member)
    except AttributeError as error:
        raise ImportError(str(error), name=name) from None
    return module


def _refusal(name: str) -> str:
    return refusal(name, {"pyglet": ADVICE})


@functools.lru_cache(maxsize=None)
def _pyglet() -> ModuleType:
    calls = {name: value for name, value in vars(gl).items() if name[:2] in ("gl", "GL")}
    return _Module(
        "pyglet",
        version="1.5.0",
        options={},
        canvas=_Module("pyglet.canvas", Display=str),
        gl=_Module("pyglet.gl", gl=_Module("pyglet.gl.gl", **calls), **calls),
        image=_Module(
            "pyglet.image",
            ImageData=images.ImageData,
            get_buffer_manager=images.BufferManager,
            load=images.load,
        ),
        text=_Module("pyglet.text", Label=images.Label),
        window=_Module(
            "pyglet.window", Window=window.Window, key=_Module("pyglet.window.key", **window.KEYS)
        ),
    )
