import json

import pytest

from tests.legacy.runner import needs_extra, tf_util, write
from tests.legacy.test_replace import OLD_COPY

pytestmark = needs_extra

MAIN = """\
    import tensorflow as tf
    import gym, numpy as np
    from tensorflow.contrib import layers as L
    import helper, not_installed
    open("ran", "w")
    x = L.flatten(tf.placeholder(np.float))
    gym.make("Pendulum-v0")
    tf.contrib.cudnn_rnn.CudnnLSTM
    try:
        import optional_package
    except ImportError:
        tf.add(1, 2)
"""


def test_findings_by_file_and_line(tmp_path):
    write(tmp_path, {"main.py": MAIN, "helper.py": OLD_COPY, "a_py2.py": "\nprint 'x'"})
    result = tf_util("check", "--json", ".", cwd=tmp_path, check=False)
    report = json.loads(result.stdout)
    assert (result.returncode, report["version"], report["files"]) == (1, 1, 3)
    keys = "file", "line", "kind", "name", "blocker"
    assert {tuple(finding[key] for key in keys) for finding in report["findings"]} == {
        ("./a_py2.py", 2, "unreadable", "", True),
        ("./helper.py", 1, "replaceable", "helper", False),
        ("./helper.py", 2, "missing-package", "a_package_that_only_the_old_code_needed", True),
        ("./main.py", 3, "supplied", "tensorflow.contrib.layers", False),
        ("./main.py", 4, "missing-package", "not_installed", True),
        ("./main.py", 6, "supplied", "numpy.float", False),
        ("./main.py", 6, "supplied", "tensorflow.contrib.layers.flatten", False),
        ("./main.py", 6, "supplied", "tensorflow.placeholder", False),
        ("./main.py", 7, "supplied", "Pendulum-v0", False),
        ("./main.py", 8, "unsupported", "tensorflow.contrib.cudnn_rnn.CudnnLSTM", True),
        ("./main.py", 10, "missing-package", "optional_package", False),
    }
    assert not (tmp_path / "ran").exists()


def test_a_program_without_blockers(tmp_path):
    write(tmp_path, {"main.py": "import time\ntime.clock()"})
    lines = tf_util("check", "main.py", cwd=tmp_path).stdout.splitlines()
    assert lines[0].startswith("main.py:2: supplied: time.clock")
    assert lines[1].endswith("Blockers: 0.")


@pytest.mark.parametrize("path", ["absent", "."])
def test_nothing_to_read_is_an_error(path, tmp_path):
    result = tf_util("check", path, cwd=tmp_path, check=False)
    assert result.returncode == 2 and f"Cannot check {path}" in result.stderr
