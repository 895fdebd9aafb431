"""`tf-util run`: hands the command line to a new interpreter that has the runner on.

Arguments, paths, signals, tracebacks and the exit status are therefore Python's own.
"""

from __future__ import annotations

import os
import subprocess
import sys
from typing import Sequence

from tf_util.legacy import activation, extra
from tf_util.legacy.replacement import approval


def run(program: Sequence[str], replace: Sequence[str], run_cache: bool) -> int:
    """Becomes `python *program`. Only on Windows does it return, with the exit status."""
    extra.require()
    search_path = [_first_import_folder(program[0]), *sys.path, os.getcwd()]
    activation.export_settings([approval.approve(name, search_path) for name in replace], run_cache)
    command = [sys.executable, *program]
    if os.name == "nt":  # There, exec starts a process that the shell does not wait for.
        return subprocess.call(command)
    os.execv(sys.executable, command)


def _first_import_folder(script: str) -> str:
    if script.startswith("-"):
        return os.getcwd()
    script = os.path.realpath(script)
    return script if os.path.isdir(script) else os.path.dirname(script)
