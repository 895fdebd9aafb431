"""Switches the runner on, in this process and in the processes that it starts."""

from __future__ import annotations

import functools
import importlib.util
import json
import os
import sys
from typing import Iterable

from tf_util.legacy import extra, hooks, importer
from tf_util.legacy.errors import LegacyError
from tf_util.legacy.python import stdlib
from tf_util.legacy.replacement import serving

# boot/sitecustomize.py reads this variable.
_SETTINGS = "TF_UTIL_LEGACY"
_BOOT = os.path.join(os.path.dirname(os.path.abspath(__file__)), "boot")


def enable(replace: str | Iterable[str] = (), run_cache: bool = True) -> None:
    """Makes later imports see TensorFlow 1.x, the old gym API and the old NumPy names.

    It does what `tf-util run` does, from the first cell of a notebook or the top of a
    `conftest.py`. Child processes inherit it. A second call only adds to `replace`.

    Args:
        replace: Modules to serve tf_util in place of, such as `"baselines.common.tf_util"`.
        run_cache: Whether `Session.run` reuses prepared calls.

    Raises:
        LegacyError: If TensorFlow or a module to replace has been imported already, such a module
            is not a known copy of `tf_util.py`, or the `legacy` extra is not installed.
    """
    if "tensorflow" in sys.modules and not importer.is_installed():
        raise LegacyError(
            "tf_util.legacy.enable() was called too late: TensorFlow is already imported. Call it "
            "before anything imports TensorFlow (in a notebook, restart the kernel first), or "
            "start the program with `tf-util run`."
        )
    from tf_util.legacy.replacement import approval

    extra.require()
    names = [replace] if isinstance(replace, str) else replace
    export_settings([approval.approve(name, sys.path) for name in names], run_cache)
    activate()


def export_settings(replaced_files: list[str], run_cache: bool) -> None:
    """Sets the environment variables that switch the runner on in every new interpreter."""
    inherited = json.loads(os.environ.get(_SETTINGS, "{}"))
    os.environ[_SETTINGS] = json.dumps(
        {
            "prefix": sys.prefix,
            "replace": sorted({*inherited.get("replace", []), *replaced_files}),
            "run_cache": run_cache and inherited.get("run_cache", True),
        }
    )
    paths = [path for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
    if _BOOT not in paths:
        os.environ["PYTHONPATH"] = os.pathsep.join([_BOOT, *paths])


def activate() -> None:
    """Applies the exported settings to this process."""
    settings = json.loads(os.environ[_SETTINGS])
    serving.serve(settings["replace"])
    if importer.is_installed():
        return
    if importlib.util.find_spec("tf_keras"):
        os.environ["TF_USE_LEGACY_KERAS"] = "1"
    # TensorFlow 1.x had no oneDNN, which rounds differently and slows small networks down.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    importer.install()
    stdlib.install()
    hooks.after_import("numpy", _patcher("python.numpy_names"))
    hooks.after_import("tensorflow", _patcher("tf1.behavior", run_cache=settings["run_cache"]))
    hooks.after_import("gym", _patcher("gym_api.patches"))
    hooks.after_import("baselines.common.vec_env.dummy_vec_env", _patcher("python.nested_rows"))
    # It tells the user to port the program to Gymnasium.
    hooks.after_import("gym_notices.notices", lambda module: module.notices.clear())


def _patcher(name: str, **options: bool) -> hooks.Patch:
    """Defers even the import of a patch until its library is loaded."""
    load = functools.partial(importlib.import_module, f"tf_util.legacy.{name}")
    return lambda module: load().patch(module, **options)
