"""The entry point of `tf-util`.

It lives outside the package, which a program's own `tf_util.py` on `PYTHONPATH` would hide.
"""

import importlib
import os
import runpy


def main() -> int:
    """Runs the command line, and returns the exit status."""
    boot = os.path.join(os.path.dirname(__file__), "tf_util", "legacy", "boot", "sitecustomize.py")
    runpy.run_path(boot)["import_library"]()
    return int(importlib.import_module("tf_util.legacy.cli").main())
