"""Switches the runner on as an interpreter starts, then yields to any other `sitecustomize`."""

import importlib.util
import json
import os
import sys

_BOOT = os.path.dirname(os.path.abspath(__file__))


def _start_runner() -> None:
    settings = json.loads(os.environ.get("TF_UTIL_LEGACY", "{}"))
    # The program may start tools that belong to another Python installation.
    if settings.get("prefix") != sys.prefix:
        return
    # The program may have a `tf_util.py` of its own on PYTHONPATH, so ours comes first for now.
    sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.dirname(_BOOT))))
    try:
        importlib.import_module("tf_util")
    finally:
        del sys.path[0]
    importlib.import_module("tf_util.legacy.activation").activate()


def _run_hidden_sitecustomize() -> None:
    this_module = sys.modules.pop(__name__)
    if importlib.util.find_spec(__name__):
        importlib.import_module(__name__)
    else:
        sys.modules[__name__] = this_module


if __name__ == "sitecustomize":
    sys.path[:] = [path for path in sys.path if os.path.abspath(path) != _BOOT]
    _start_runner()
    _run_hidden_sitecustomize()
