"""Reads the files of a code base, and says what each needs."""

from __future__ import annotations

import ast
import os
from pathlib import Path
from typing import Callable, Iterator, NamedTuple

from tf_util.legacy import references, syntax, table
from tf_util.legacy.check.names import MISSING_PACKAGE, SUPPLIED, UNSUPPORTED, resolve
from tf_util.legacy.errors import LegacyError
from tf_util.legacy.replace import recognition

REPLACEABLE = "replaceable"
UNREADABLE = "unreadable"
KINDS = (SUPPLIED, UNSUPPORTED, MISSING_PACKAGE, REPLACEABLE, UNREADABLE)


class Finding(NamedTuple):
    """One fact about one line. A blocker stops the program if it reaches that line."""

    file: str
    line: int
    kind: str
    name: str
    message: str
    blocker: bool


def read(path: str) -> tuple[int, list[Finding]]:
    """Returns the number of Python files at `path`, and the findings by file and line."""
    if not os.path.lexists(path):
        raise LegacyError(f"Cannot check {path}: there is no such file or folder.")
    found: list[Finding] = []

    def note_unlisted(error: OSError) -> None:
        found.append(_unreadable(error.filename, 1, error.strerror))

    files = list(_python_files(path, note_unlisted)) if os.path.isdir(path) else [path]
    if not files and not found:
        raise LegacyError(f"Cannot check {path}: it holds no Python file.")
    own_names = _own_names(path, files)
    for file in files:
        found += _read_file(file, own_names)
    return len(files), sorted(set(found))


def _python_files(top: str, on_error: Callable[[OSError], None]) -> Iterator[str]:
    for folder, children, names in os.walk(top, onerror=on_error):
        children[:] = [child for child in children if not _is_foreign(Path(folder, child))]
        yield from (os.path.join(folder, name) for name in names if name.endswith(".py"))


def _is_foreign(folder: Path) -> bool:
    """Hidden folders and virtual environments are no part of the program."""
    marks = (folder / "pyvenv.cfg", folder / "conda-meta")
    return folder.name.startswith(".") or any(map(os.path.exists, marks))


def _own_names(path: str, files: list[str]) -> set[str]:
    """The top-level modules that the program may find in itself, as it can extend `sys.path`."""
    top = Path(os.path.abspath(path))
    names = {part for file in files for part in Path(os.path.relpath(file, top)).parts}
    folder = top if top.is_dir() else top.parent
    while True:
        names.update(entry.name for entry in folder.glob("*") if _is_module(entry))
        if not (folder / "__init__.py").exists() or folder == folder.parent:
            return {name.partition(".")[0] for name in names}
        folder = folder.parent


def _is_module(entry: Path) -> bool:
    return entry.suffix in (".py", ".pyx", ".so", ".pyd") or any(entry.glob("*.py"))


def _read_file(file: str, own_names: set[str]) -> Iterator[Finding]:
    try:
        tree = syntax.parse_file(file)
    except syntax.UnreadableError as error:
        yield _unreadable(file, error.line, str(error))
        return
    uses_gym = False
    for name, line, is_import, guarded in references.find(tree):
        root = name.partition(".")[0]
        uses_gym |= root == "gym"
        result = resolve(name, is_import, root in own_names)
        if result:
            yield Finding(file, line, *result, blocker=result.kind != SUPPLIED and not guarded)
    if uses_gym:
        yield from _environment_ids(file, tree)
    copy = recognition.recognize(tree)
    if copy:
        message = f"A copy from {copy}. To use tf_util in its place, pass --replace {file}"
        yield Finding(file, 1, REPLACEABLE, _module_name(file), message, blocker=False)


def _environment_ids(file: str, tree: ast.Module) -> Iterator[Finding]:
    for node in ast.walk(tree):
        text = vars(node).get("value", vars(node).get("s"))  # `s` is Python 3.7's name.
        if isinstance(text, str) and isinstance(node, ast.expr):
            for library in table.libraries():
                found = library.environment and library.environment(text)
                if found and found.note:
                    yield Finding(file, node.lineno, SUPPLIED, text, found.note, blocker=False)


def _unreadable(file: str, line: int, reason: object) -> Finding:
    return Finding(file, line, UNREADABLE, "", f"It cannot be read as Python 3: {reason}", True)


def _module_name(file: str) -> str:
    path = Path(os.path.abspath(file))
    parts = [path.stem]
    for folder in path.parents:
        if not (folder / "__init__.py").exists():
            break
        parts.insert(0, folder.name)
    return ".".join(parts)
