"""One file and one row support another library."""

from tests.legacy.runner import write
from tests.support import run_python

SHIM = """
    from tf_util.legacy.imports import patching
    from tf_util.legacy.imports.library import Library, View
    from tf_util.legacy.imports.parts import Part, Release

    OLD = Release("Widgets", "0.1", "widgets")
    ENGINE = Part("engine", "the engine", requirements={"no_engine": "no-engine"})

    LIBRARY = Library(
        "plain",
        patches={"plain": lambda module: patching.supply(module, old=1)},
        modules={"gone": lambda module: patching.supply(module, old=2), "needy": print},
        overrides={"plain.broken": lambda module: patching.supply(module, old=3)},
        views={"widgets": View(OLD.import_module)},
        parts=[ENGINE, Part("widgets", "Widgets 0.1", releases=[OLD])],
        needs={"needy": ENGINE},
        refused={"plain.lost": "Use plain.found"},
    )
"""
FILES = {
    "shims/example.py": SHIM,
    "site/plain/__init__.py": "",
    "site/plain/broken.py": "raise SystemExit",
    "site/widgets.py": "VERSION = 'new'",
    "site/torch.py": "import widgets",
    "tf_util_legacy/Widgets-0.1/widgets/__init__.py": "from widgets.version import VERSION",
    "tf_util_legacy/Widgets-0.1/widgets/version.py": "VERSION = 'old'",
    "tf_util_legacy/Widgets-0.1/widgets/lazy.py": "import widgets.version",
}


def with_row(folder, source):
    """Runs source text with a table of that one row, and `folder` as the environment."""
    write(folder, FILES)
    start = f"""
import sys
from tf_util.legacy import shims, table
shims.__path__.append("shims")
table.ROWS = ("example",)
sys.prefix = {str(folder)!r}
sys.path.append("site")
"""
    return run_python(start + source, cwd=folder, check=False)


def test_run_reads_the_row(tmp_path):
    source = """
from tf_util.legacy import activation
activation.activate()
import gone, plain.broken, torch, widgets
from widgets import lazy
print(plain.old, gone.old, plain.broken.old, widgets.VERSION, torch.widgets.VERSION)
print(lazy.widgets is widgets)
for statement in ["import needy", "plain.lost", "from plain import lost", "import plain.lost"]:
    try:
        exec(statement)
    except (ImportError, AttributeError) as error:
        print(error)
"""
    result = with_row(tmp_path, source)
    assert result.stdout.splitlines() == [
        "1 2 3 old new",
        "True",
        "needy needs the engine, which is not installed. Run `tf-util install --part engine`.",
        *["tf-util cannot supply plain.lost. Use plain.found."] * 3,
    ], result.stderr
