"""Starts programs under the runner, for tests."""

import importlib.util
import json
import sys
import textwrap
from pathlib import Path

import pytest

from tests.support import run
from tf_util.legacy.shims.tensorflow import LAYERS

PROGRAMS = Path(__file__).with_name("programs")
TF_UTIL = Path(sys.executable).with_name("tf-util")

# On TensorFlow 1.15 the extra is not needed, but then there is little for the runner to do.
needs_extra = pytest.mark.skipif(
    not all(map(importlib.util.find_spec, LAYERS.requirements)), reason="needs the legacy extra"
)


def write(folder, files):
    """Writes source files by relative path."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text), encoding="utf-8")


def notebook(*sources):
    """Returns the text of a notebook that has a title, then these code cells."""
    cells = [{"cell_type": "code", "source": text.splitlines(True)} for text in sources]
    return json.dumps({"nbformat": 4, "cells": [{"cell_type": "markdown", "source": "A"}, *cells]})


def tf_util(*args, **keywords):
    """Runs the installed command."""
    return run([TF_UTIL, *args], **keywords)


def run_source(folder, source, *options, **keywords):
    """Runs source text as `main.py` under the runner."""
    write(folder, {"main.py": source})
    return tf_util("run", *options, "main.py", cwd=folder, **keywords)
