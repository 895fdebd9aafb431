"""`tf-util run NOTEBOOK.ipynb`."""

import pytest

from tests.legacy.runner import needs_extra, notebook, tf_util, write

pytestmark = needs_extra


def run_notebook(folder, *cells):
    write(folder, {"work/a b.ipynb": notebook(*cells), "work/helper.py": "SIZE = 3"})
    env = {"IPYTHONDIR": str(folder)}
    return tf_util("run", "work/a b.ipynb", "--flag", cwd=folder, env=env, check=False)


def test_cells_and_magics_run_in_the_notebooks_folder_until_one_fails(tmp_path):
    result = run_notebook(
        tmp_path,
        "%matplotlib inline\n%tensorflow_version 1.x\nimport sys, helper, numpy as np",
        "%%capture\nprint('hidden')\nsize = np.int(helper.SIZE)",
        "files = !ls helper*\nprint(__name__, size, files, sys.argv[1:])",
        "1 / 0",
        "print('too far')",
    )
    assert (result.returncode, result.stdout) == (1, "__main__ 3 ['helper.py'] ['--flag']\n")
    assert "ZeroDivisionError" in result.stderr and "stopped in cell 5" in result.stderr


def test_the_exit_status_is_the_notebooks(tmp_path):
    result = run_notebook(tmp_path, "raise SystemExit(7)", "print('too far')")
    assert (result.returncode, result.stdout, result.stderr) == (7, "", "")


@pytest.mark.parametrize("text", ["{", "[]", '{"cells": [{}]}'])
def test_a_damaged_notebook_is_refused(text, tmp_path):
    write(tmp_path, {"a.ipynb": text})
    result = tf_util("run", "a.ipynb", cwd=tmp_path, check=False)
    assert result.returncode == 2 and "a.ipynb: it is not a valid notebook" in result.stderr
