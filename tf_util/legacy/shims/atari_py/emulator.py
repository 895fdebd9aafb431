"""The interface of atari-py 0.2.6, on ale-py."""

from __future__ import annotations

import os
from types import ModuleType
from typing import Any, Callable

import ale_py
import numpy as np
from ale_py import roms

from tf_util.legacy.errors import announce

_GAMES = os.path.dirname(roms.__file__)
# Within 400 frames of one seed, their screens or memory are not those of atari-py 0.2.6.
_CHANGED_GAMES = """adventure air_raid amidar assault bank_heist battle_zone beam_rider berzerk
    carnival centipede double_dunk elevator_action freeway gopher gravitar ice_hockey kaboom krull
    kung_fu_master name_this_game pitfall pooyan riverraid road_runner seaquest skiing solaris
    tennis tutankham venture video_pinball wizard_of_wor yars_revenge""".split()


def fill(module: ModuleType) -> None:
    """Fills `atari_py`."""
    ALEInterface.setLoggerMode("error")
    vars(module).update(
        ALEInterface=ALEInterface, get_game_path=get_game_path, list_games=list_games
    )


def get_game_path(game_name: str) -> str:
    """Returns the path of a game's ROM, such as `"pong"`'s."""
    return os.path.join(_GAMES, f"{game_name}.bin")


def list_games() -> list[str]:
    """Returns the names of the games."""
    return list(roms.get_all_rom_ids())


def _setting(kind: str, convert: Callable[[Any], object]) -> tuple[Any, Any]:
    """Returns the getter and the setter for one type of setting."""
    get, set_ = (getattr(ale_py.ALEInterface, verb + kind) for verb in ("get", "set"))
    return (
        lambda self, key: get(self, os.fsdecode(key)),
        lambda self, key, value: set_(self, os.fsdecode(key), convert(value)),
    )


class ALEInterface(ale_py.ALEInterface):
    """The emulator, with the old types: bytes for text, integers for actions, width first."""

    class Logger:
        """The levels for `setLoggerMode`."""

        Info, Warning, Error = range(3)

    @staticmethod
    def setLoggerMode(mode: Any) -> None:
        """Sets what the emulator prints, by a level or its name."""
        level = {"info": 0, "warning": 1, "error": 2}.get(mode, mode)
        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode(level))

    getInt, setInt = _setting("Int", int)
    getBool, setBool = _setting("Bool", bool)
    getFloat, setFloat = _setting("Float", float)
    getString, setString = _setting("String", os.fsdecode)

    def loadROM(self, rom_file: Any) -> None:
        """Starts a game, with the settings as they are now."""
        path = os.fsdecode(rom_file)
        # The emulator would end the process.
        if not os.path.isfile(path):
            raise FileNotFoundError(f"There is no ROM {path}. ale-py's games are in {_GAMES}.")
        super().loadROM(path)
        game = os.path.splitext(os.path.basename(path))[0]
        if game in _CHANGED_GAMES and path == get_game_path(game):
            announce(
                f"ale-py's {game} has another ROM or first state than atari-py's, so its frames "
                "differ, and an old agent may score differently."
            )
        if self.getFloat("repeat_action_probability"):
            announce("Sticky actions are as frequent as in atari-py, but a seed picks others.")

    def act(self, action: Any) -> int:
        """Plays one frame, and returns its reward."""
        return super().act(int(action))

    def getLegalActionSet(self) -> Any:
        """Returns all 18 actions."""
        return np.array([action.value for action in super().getLegalActionSet()], np.intc)

    def getMinimalActionSet(self) -> Any:
        """Returns the actions that the game uses."""
        return np.array([action.value for action in super().getMinimalActionSet()], np.intc)

    def getScreenDims(self) -> tuple[int, int]:
        """Returns the width and the height."""
        height, width = super().getScreenDims()
        return width, height

    def getScreen(self, screen_data: np.ndarray | None = None) -> np.ndarray:
        """Returns the palette's indices, `[height * width]`."""
        return _into(screen_data, super().getScreen().ravel())

    def getScreenRGB2(self, screen_data: np.ndarray | None = None) -> np.ndarray:
        """Returns the screen, `[height, width, 3]`."""
        return _into(screen_data, super().getScreenRGB())

    getScreenRGB = getScreenRGB2

    def getScreenGrayscale(self, screen_data: np.ndarray | None = None) -> np.ndarray:
        """Returns the screen's brightness, `[height, width, 1]`."""
        return _into(screen_data, super().getScreenGrayscale()[..., None])

    def getRAM(self, ram: np.ndarray | None = None) -> np.ndarray:
        """Returns the console's memory, `[128]`."""
        return _into(ram, super().getRAM())

    def encodeState(self, state: ale_py.ALEState, buf: np.ndarray | None = None) -> np.ndarray:
        """Returns a cloned state as an array of bytes."""
        return _into(buf, np.frombuffer(state.serialize(), np.uint8).copy())

    def decodeState(self, serialized: np.ndarray) -> ale_py.ALEState:
        """Reverses `encodeState`."""
        return ale_py.ALEState(serialized.tobytes())

    def deleteState(self, state: ale_py.ALEState) -> None:
        """Does nothing, as Python now frees states."""


def _into(buffer: np.ndarray | None, values: np.ndarray) -> np.ndarray:
    if buffer is None:
        return values
    buffer[...] = values.reshape(buffer.shape)
    return buffer
