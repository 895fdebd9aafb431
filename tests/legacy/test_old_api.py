"""Runs the tests in programs/old_api, which are themselves a TensorFlow 1.x program."""

from tests.legacy.runner import PROGRAMS, needs_extra, tf_util


@needs_extra
def test_old_api(tmp_path):
    options = ["-q", "-c", "/dev/null", "--noconftest", "-p", "no:cacheprovider"]
    assert " passed" in tf_util("run", "-m", "pytest", *options, PROGRAMS / "old_api").stdout
