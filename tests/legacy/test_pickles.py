"""Pickles written under the runner go on loading. Release 1.0 wrote the fixtures."""

import shutil
import zipfile

from tests.legacy.runner import PROGRAMS, needs_extra, run_source, write
from tests.support import ROOT, run_python

pytestmark = needs_extra

FIXTURES = ROOT / "tests" / "fixtures" / "runner"
FILES = {
    "tf_util.py": "class Own: pass",
    "old_copy.py": """
        def make_session(seed): pass
        def create_copy_op(src_scope, dst_scope): pass
        class PiecewiseSchedule:
            def __init__(self, endpoints, outside_value=None): pass
        class Own: pass
    """,
}
# Only upstream bodies are replaced, so these stand in for them.
AS_UPSTREAM = """
import ast
from tf_util.legacy.replace import digests
for each in digests.statements(ast.parse(open("old_copy.py").read()))[:3]:
    digests.upstream_digests()["dqn-lambda"][each.name].add(each.digest)
"""


def run_cases(folder, source):
    write(folder, FILES)
    shutil.copy(PROGRAMS / "pickle_cases.py", folder)
    source = f"{AS_UPSTREAM}import pickle_cases, zipfile\n{source}"
    lines = run_source(folder, source, "--replace", "old_copy").stdout.splitlines()
    assert len(lines) > 40 and [line for line in lines if not line.startswith("passed")] == []


def test_released_pickles_load_and_new_ones_name_no_private_module(tmp_path):
    run_cases(
        tmp_path,
        f"""
pickle_cases.read(zipfile.ZipFile({str(FIXTURES / "pickles-v1.zip")!r}))
with zipfile.ZipFile("new.zip", "w") as archive:
    pickle_cases.write(archive)

import importlib, pickle, sys
names, _ = pickle.load(open({str(FIXTURES / "library-names-v1.pkl")!r}, "rb"))
for name, value in names.items():
    module, _, member = name.rpartition(".")
    if module != "tf_util":
        importlib.import_module(module)
    assert value is getattr(sys.modules[module], member), name
""",
    )
    with zipfile.ZipFile(tmp_path / "new.zip") as archive:
        for label in archive.namelist():
            data = archive.read(label).replace(b"tf_util.legacy.stable", b"")
            assert b"tf_util." not in data, label
    run_cases(tmp_path, "pickle_cases.read(zipfile.ZipFile('new.zip'))")


def test_a_seeded_space_loads_without_the_runner():
    code = f"""
import pickle, zipfile
archive = zipfile.ZipFile({str(FIXTURES / "pickles-v1.zip")!r})
generator = pickle.loads(archive.read("generator pickle any"))
print(pickle.loads(pickle.dumps(generator)).randint(9) == generator.randint(9))
"""
    assert run_python(code).stdout == "True\n"
