"""Reads and runs Jupyter notebooks. `tf-util run NOTEBOOK.ipynb` runs this module."""

from __future__ import annotations

import json
import os
import sys
import warnings
from typing import Any

from tf_util.legacy.syntax import UnreadableError

SUFFIX = ".ipynb"


def read_cells(path: str) -> dict[int, str]:
    """Returns the source of each code cell, by its position among all cells, from 1.

    It reads formats 3 and 4 itself, as `check` must work where Jupyter is not installed.

    Raises:
        UnreadableError: If the file is not a notebook, or is one in another language.
    """
    if not os.path.isfile(path):
        raise UnreadableError("it is not a regular file")
    try:
        with open(path, "rb") as file:
            notebook = json.load(file)
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language") or "python"
        if not language.lower().startswith("python"):
            raise UnreadableError(f"it is a notebook in {language}")
        cells = [
            cell for sheet in notebook.get("worksheets", [notebook]) for cell in sheet["cells"]
        ]
        return {
            number: "".join(cell["input"] if "input" in cell else cell["source"])
            for number, cell in enumerate(cells, 1)
            if cell["cell_type"] == "code"
        }
    except OSError as error:
        raise UnreadableError(str(error.strerror)) from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise UnreadableError(f"it is not a valid notebook ({error!r})") from None


def run(path: str) -> int:
    """Runs the cells in order, in the notebook's folder, until one fails. Returns the status."""
    cells = read_cells(path)
    # As in Jupyter, and only now, so that the program's files hide none of IPython's modules.
    del sys.path[0]
    shell = _make_shell()
    os.chdir(os.path.dirname(os.path.abspath(path)))
    sys.path.insert(0, os.getcwd())
    for number, source in cells.items():
        result = shell.run_cell(source, store_history=True)
        error = result.error_before_exec or result.error_in_exec
        if isinstance(error, (SystemExit, KeyboardInterrupt)):
            raise error
        if error is not None:
            print(f"tf-util: {path} stopped in cell {number}.", file=sys.stderr)
            return 1
    return 0


def _make_shell() -> Any:
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    class BatchShell(InteractiveShell):
        """A shell with no front end: no event loop, and errors go where Python's do."""

        def enable_gui(self, gui: Any = None) -> None:
            pass

        def enable_matplotlib(self, gui: Any = None) -> Any:
            needs_browser = gui in ("notebook", "nbagg", "widget", "ipympl")
            return super().enable_matplotlib("inline" if needs_browser else gui)

        def showtraceback(self, *args: Any, **kwargs: Any) -> None:
            if not isinstance(sys.exc_info()[1], SystemExit):
                super().showtraceback(*args, **kwargs)

        def _showtraceback(self, etype: Any, evalue: Any, stb: list[str]) -> None:
            print(self.InteractiveTB.stb2text(stb), file=sys.stderr)

    warnings.filterwarnings("ignore", "To exit: use")  # Here `sys.exit` does exit.
    config = Config({"HistoryManager": {"enabled": False}})
    shell = BatchShell.instance(config=config, colors="nocolor", xmode="Plain")
    # Colab's way to ask for TensorFlow 1.x, which the runner gives anyway.
    shell.register_magic_function(lambda line: None, magic_name="tensorflow_version")
    return shell


if __name__ == "__main__":
    del sys.argv[0]
    sys.exit(run(sys.argv[0]))
