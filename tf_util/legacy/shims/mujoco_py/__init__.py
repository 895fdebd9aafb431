"""`mujoco_py` 1.50 and 0.5, on its successor `mujoco`."""

from __future__ import annotations

from tf_util.legacy.imports.library import Library, deferred
from tf_util.legacy.shims.gym.ids import MUJOCO

_SUBMODULES = "builder cymj generated generated.const mjcore mjviewer".split()
_NAMES = ["mujoco_py", *(f"mujoco_py.{name}" for name in _SUBMODULES)]
_USE_MUJOCO = "Use the `mujoco` package, which `mujoco_py.functions` also reaches"
_GONE = """GlfwContext MjBatchRenderer MjRenderPool MjSimPool load_model_from_mjb mjlib mjtypes
    modder""".split()

LIBRARY = Library(
    "mujoco_py",
    modules=dict.fromkeys(_NAMES, deferred(f"{__name__}.names:fill")),
    patches={"gym.envs.mujoco.mujoco_env": deferred(f"{__name__}.environments:patch")},
    parts=[MUJOCO],
    needs={"mujoco_py": MUJOCO},
    refused={f"mujoco_py.{name}": _USE_MUJOCO for name in _GONE},
)
