"""Records greedy episodes as video files, or shows them in a window."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import tempfile
from pathlib import Path
from typing import Any, Iterator

import numpy as np

from tf_util.experiments.console import RunError, missing_extra, silence
from tf_util.experiments.environments import Environment, Task
from tf_util.experiments.episodes import Policy

_DEFAULT_FPS = 30
# Smaller frames, such as MinAtar's 10 by 10, are enlarged, as a player would blur them.
_LEAST_SIDE = 160
_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")


def check_drawing(task: Task, video: bool, window: bool) -> None:
    """Finds now what would keep `record` or `show` from working after all the training."""
    has_display = sys.platform != "linux" or any(map(os.environ.get, _DISPLAY_VARIABLES))
    if window and not has_display:
        raise RunError("--render needs a display; --video=DIR records without one")
    if video:
        _ffmpeg()
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    if not has_display:
        os.environ["SDL_VIDEODRIVER"] = "dummy"
    flag = "--video" if video else "--render"
    try:
        with silence(), contextlib.closing(task.make("rgb_array" if video else "human")) as env:
            env.reset(0)
            frame = env.render()
    except Exception as error:  # An environment may raise anything.
        raise RunError(
            f"{flag} cannot draw {task.name} ({type(error).__name__}: {error}). The video extra "
            "brings pygame, and without a display MuJoCo needs MUJOCO_GL=egl or osmesa"
        ) from error
    if video and np.ndim(frame) != 3:
        raise RunError(f"--video needs {task.name} to return a picture in the mode 'rgb_array'")


def record(task: Task, policy: Policy, seeds: np.ndarray, folder: Path) -> None:
    """Writes `episode-0.mp4` and so on, one for each seed."""
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(task.make("rgb_array")) as env:
        fps = env.raw.metadata.get("render_fps") or _DEFAULT_FPS
        for index, seed in enumerate(seeds):
            frames = map(_as_picture, _frames(task, env, policy, seed))
            # A whole file takes the place of an earlier one, or nothing does.
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                path = Path(scratch, f"episode-{index}.mp4").absolute()
                _encode(frames, path, fps)
                path.replace(folder / path.name)


def show(task: Task, policy: Policy, seeds: np.ndarray) -> None:
    """Plays an episode from each seed in the environment's own window."""
    with contextlib.closing(task.make("human")) as env:
        for seed in seeds:
            for _ in _frames(task, env, policy, seed):
                pass


def _frames(task: Task, env: Environment, policy: Policy, seed: int) -> Iterator[Any]:
    observation, terminated, truncated = env.reset(seed), False, False
    yield env.render()
    while not (terminated or truncated):
        action = policy(np.array([observation], task.observations.dtype))[0]
        observation, _, terminated, truncated = env.step(action)
        yield env.render()


def _as_picture(frame: Any) -> np.ndarray:
    picture = np.asarray(frame)
    if picture.dtype.kind == "f" and picture.max() <= 1:
        picture = picture * 255
    picture = np.broadcast_to(picture[..., :3], (*picture.shape[:2], 3)).astype(np.uint8)
    factor = -(-_LEAST_SIDE // min(picture.shape[:2]))
    picture = picture.repeat(factor, axis=0).repeat(factor, axis=1)
    # H.264 needs even sides.
    return np.pad(picture, [(0, len(picture) % 2), (0, picture.shape[1] % 2), (0, 0)], "edge")


def _encode(frames: Iterator[np.ndarray], path: Path, fps: float) -> None:
    first = next(frames)
    size = (first.shape[1], first.shape[0])
    writer = _ffmpeg().write_frames(str(path), size, fps=fps, codec="libx264", macro_block_size=2)
    with contextlib.closing(writer):
        writer.send(None)
        writer.send(first.tobytes())
        for frame in frames:
            writer.send(frame.tobytes())


def _ffmpeg() -> Any:
    try:
        return importlib.import_module("imageio_ffmpeg")
    except ImportError as error:
        raise missing_extra("--video", "video") from error
