"""Switches the runner on: in this process, or in a new interpreter that takes its place."""

from __future__ import annotations

import importlib.util
import os
import sys
from typing import Iterable, Sequence

from tf_util.legacy import settings, table
from tf_util.legacy.errors import LegacyError
from tf_util.legacy.imports import importer, own_module


def enable(
    replace: str | Iterable[str] = (), run_cache: bool = True, *, keras: str = "auto"
) -> None:
    """Makes later imports see TensorFlow 1.x, the old gym API and the old NumPy names.

    It does what `tf-util run` does, from the first cell of a notebook or the top of a
    `conftest.py`. Child processes inherit it. A second call only adds to `replace`.

    Args:
        replace: Modules to serve tf_util in place of, such as `"baselines.common.tf_util"`.
        run_cache: Whether `Session.run` reuses prepared calls.
        keras: `"tf"` makes `import keras` give tf-keras, even if Keras 2.2.4 is installed.

    Raises:
        LegacyError: If TensorFlow or a module to replace has been imported already, or such a
            module is not a known copy of `tf_util.py`.
        MissingPartError: If the `legacy` extra is not installed.
    """
    if keras not in settings.KERAS_CHOICES:
        raise LegacyError(f"keras must be one of {settings.KERAS_CHOICES}, not {keras!r}.")
    if "tensorflow" in sys.modules and not importer.is_installed():
        raise LegacyError(
            "tf_util.legacy.enable() was called too late: TensorFlow is already imported. Call it "
            "before anything imports TensorFlow (in a notebook, restart the kernel first), or "
            "start the program with `tf-util run`."
        )
    _export([replace] if isinstance(replace, str) else replace, sys.path, run_cache, keras)
    activate()


def launch(program: Sequence[str], replace: Sequence[str], run_cache: bool, keras: str) -> int:
    """Becomes `python *program` with the runner on. Only on Windows does it return.

    Arguments, paths, signals, tracebacks and the exit status are therefore Python's own.
    """
    _export(replace, [_first_import_folder(program[0]), *sys.path, os.getcwd()], run_cache, keras)
    command = [sys.executable, *_interpreter_arguments(list(program))]
    if os.name == "nt":  # There, exec starts a process that the shell does not wait for.
        import subprocess

        return subprocess.call(command)
    os.execv(sys.executable, command)


def activate() -> None:
    """Applies the exported settings to this process."""
    replaced_files = settings.load().replace
    if replaced_files:
        from tf_util.legacy.replace import loader

        loader.install(replaced_files)
    if not importer.is_installed():
        importer.install(table.libraries())


def _export(
    replace: Iterable[str], search_path: Sequence[str], run_cache: bool, keras: str
) -> None:
    for part in table.parts().values():
        # Reading versions would slow every start down.
        if part.essential and not all(map(importlib.util.find_spec, part.requirements)):
            part.require("The runner")
    files: tuple[str, ...] = ()
    if replace:
        from tf_util.legacy.replace import selection

        files = tuple(selection.select(name, search_path) for name in replace)
    settings.export(settings.Settings(files, run_cache, keras))


def _interpreter_arguments(program: list[str]) -> list[str]:
    if program[0] == "-m":
        return ["-m", own_module.redirect(program[1], [os.getcwd(), *sys.path]), *program[2:]]
    if program[0].lower().endswith(".ipynb"):
        from tf_util.legacy import notebooks, syntax

        try:
            notebooks.read_cells(program[0])
        except syntax.UnreadableError as error:
            raise LegacyError(f"Cannot run {program[0]}: {error}.") from None
        table.parts()["notebooks"].require(program[0])
        return ["-m", notebooks.__name__, *program]
    return program


def _first_import_folder(script: str) -> str:
    if script.startswith("-"):
        return os.getcwd()
    script = os.path.realpath(script)
    return script if os.path.isdir(script) else os.path.dirname(script)
