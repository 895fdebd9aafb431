"""Damaged input gives one of our errors or a whole result: never a crash, a hang or a part."""

import json

from tests.fuzz.readers import READERS
from tests.support import ROOT, run_python


def test_damaged_input(full, tmp_path):
    count = 10_000 if full else 300
    command = ["-m", "tests.fuzz.readers", tmp_path, count]
    outcomes = json.loads(run_python(command, cwd=ROOT, timeout=3000).stdout)
    assert list(outcomes) == [reader.__name__ for reader in READERS]
    for name, (read, refused) in outcomes.items():
        assert read + refused == count and read and refused, name
