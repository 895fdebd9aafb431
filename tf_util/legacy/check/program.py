"""Follows a program's imports and calls, to tell the code that runs from the code that does not.

Calls are matched by name alone, so a function counts as called if any running code names it.
"""

from __future__ import annotations

import ast
import collections
import functools
import itertools
import os
import sys
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple, Sequence

from tf_util.legacy.check import names, sources
from tf_util.legacy.check.branches import Reach
from tf_util.legacy.check.modules import Function, Kind, Module, Use

_EXTENSIONS = (".so", ".pyd", ".pyx")
_PROJECT_MARKS = (".git", "setup.py", "pyproject.toml")
# A script in a home folder must not set off a search of the whole disk.
_MOST_FOLDERS = 5000


class Target(NamedTuple):
    """What an import of the program's own code loads.

    Attributes:
        files: The Python files that it runs.
        extra_path: The folder that has to be added to `PYTHONPATH`, if any.
        absent: The submodule that is not there, if any.
    """

    files: tuple[str, ...]
    extra_path: str = ""
    absent: str = ""


class Program:
    """The files that some scripts lead to, and the reach of their code."""

    def __init__(self, path: str) -> None:
        """Starts with no script. `path` is the script or the folder that the user named."""
        self.modules: dict[str, Module] = {}
        self.scripts: list[Module] = []
        self._is_folder = os.path.isdir(path)
        self._path = path
        self._is_script: set[Module] = set()
        self._index: dict[str, list[Path]] | None = None
        self._real_path = functools.lru_cache(maxsize=None)(os.path.realpath)
        self._edited_path: list[Path] = []
        self._targets: dict[tuple[Module, str], Target | None] = {}
        self._reach: dict[ast.AST, Reach] = collections.defaultdict(lambda: Reach.NEVER)
        # How surely a name is used: in one module, or with None, as a member of anything.
        self._named: dict[tuple[Module | None, str], Reach] = {}

    def load(self, path: str) -> Module:
        """Reads a file once, whatever path leads to it."""
        key = self._real_path(path)
        if key not in self.modules:
            is_near = not os.path.isabs(self._path) and os.path.isabs(path)
            module = self.modules[key] = Module(os.path.relpath(path) if is_near else path)
            self._edited_path += _added_folders(module)
        return self.modules[key]

    def start(self, scripts: Iterable[Module]) -> None:
        """Takes these modules as scripts that run, and works out what else does."""
        for module in scripts:
            self.scripts.append(module)
            self._reach[module.source.tree] = Reach.ALWAYS
        self._is_script = set(self.scripts)
        while sum(map(self._spread, list(self.modules.values()))):
            pass

    def module_reach(self, module: Module) -> Reach:
        """Returns how surely a module is loaded."""
        return self._reach[module.source.tree]

    def reach(self, module: Module, use: Use | Function) -> Reach:
        """Returns how surely a use or a definition runs."""
        return min(self._reach[use.scope], self.local_reach(module, use))

    def local_reach(self, module: Module, use: Use | Function) -> Reach:
        """Returns how surely it runs once its function does."""
        return use.context.as_script if module in self._is_script else use.context.as_module

    def target(self, module: Module, name: str) -> Target | None:
        """Returns what importing `name` loads, or None if that is not the program's own."""
        if (module, name) not in self._targets:
            self._targets[module, name] = self._find(module, name)
        return self._targets[module, name]

    def launch(self, script: Module) -> tuple[list[str], list[str]]:
        """Returns the words that run a script, and the folders that it needs on `PYTHONPATH`."""
        words, folders = [script.path], set()
        if any(use.kind is Kind.IMPORT and use.name.startswith(".") for use in script.uses):
            words = ["-m", module_name(script.path)]
            folders = {str(_package_root(Path(script.path).absolute().parent))} - {os.getcwd()}
        pending, seen = [script], {script}
        while pending:
            module = pending.pop()
            for use in module.uses:
                is_sure = use.kind is Kind.IMPORT and self.reach(module, use) is Reach.ALWAYS
                target = self.target(module, use.name) if is_sure else None
                if target:
                    folders.add(target.extra_path)
                    new = set(map(self.load, target.files)) - seen
                    seen |= new
                    pending += new
        return words, sorted(map(os.path.relpath, folders - {""}))

    def _spread(self, module: Module) -> int:
        """Passes reach on to what a module imports and names. Returns the number of changes."""
        if not self.module_reach(module):
            return 0
        changes = 0
        for use in module.uses:
            reach = self.reach(module, use)
            if reach and use.kind in (Kind.LOCAL, Kind.MEMBER):
                key = (module if use.kind is Kind.LOCAL else None, use.name)
                if reach > self._named.get(key, Reach.NEVER):
                    self._named[key] = reach
                    changes += 1
            elif reach and use.kind is Kind.IMPORT:
                target = self.target(module, use.name)
                # A module that only some runs import is an optional back end.
                reach = Reach.OPTIONAL if reach is Reach.CONDITIONAL else reach
                for file in target.files if target else ():
                    changes += self._raise(self.load(file).source.tree, reach)
        for function in module.functions:
            reach = min(self.reach(module, function), self._call_reach(module, function))
            changes += self._raise(function.node, reach)
        return changes

    def _raise(self, scope: ast.AST, reach: Reach) -> bool:
        is_higher = reach > self._reach[scope]
        if is_higher:
            self._reach[scope] = reach
        return is_higher

    def _call_reach(self, module: Module, function: Function) -> Reach:
        def named(name: str) -> Reach:
            return max(self._named.get((key, name), Reach.NEVER) for key in (module, None))

        name, owner = getattr(function.node, "name", ""), function.owner
        is_script = module in self._is_script
        # `tf.app.run()` finds `main` by itself.
        if name == "main" and is_script and self._named.get((None, "run")):
            return Reach.ALWAYS
        reach = Reach.ALWAYS if name in ("__init__", "__call__") else named(name)
        # A library, a decorator or a test runner may call what the program does not name.
        decorators = getattr(function.node, "decorator_list", ())
        is_callback = (owner and (owner.bases or name.startswith("__"))) or (
            decorators and not owner
        )
        if not name or is_callback or (is_script and name.startswith("test")):
            reach = max(reach, Reach.CONDITIONAL)
        if owner and not (owner.decorator_list or owner.name.startswith("Test")):
            reach = min(reach, named(owner.name))
        is_offered = self._is_folder or (is_script and not module.is_script)
        return max(reach, Reach.CONDITIONAL) if is_offered else reach

    def _find(self, module: Module, name: str) -> Target | None:
        folder = Path(module.path).absolute().parent
        parts = name.lstrip(".").split(".")
        level = len(name) - len(name.lstrip("."))
        if level:
            package = [folder, *folder.parents][:level][-1]
            return _follow(package.parent, [package.name, *filter(None, parts)])
        script = module if self._is_folder else self.scripts[0]
        first = [Path(script.path).resolve().parent, *_python_path()]
        package_root = _package_root(folder)

        def search(folders: Iterable[Path], portions: bool) -> Iterator[Target]:
            for base in folders:
                if _holds(base, parts, portions):
                    is_found = base in first or base in self._edited_path
                    yield _follow(base, parts)._replace(extra_path="" if is_found else str(base))

        # A module of a package is seldom the script, so its neighbours hide no library.
        is_inner = self._is_folder and package_root != folder
        # As in Python, a folder without `__init__.py` loses to an installed package.
        found = next(search([*first[is_inner:], package_root], portions=False), None)
        if found or names.is_library(parts[0]):
            return found
        folders: Iterable[Path] = [*first[is_inner:], *self._edited_path, package_root]
        # `backends/torch.py` is not what `import torch` means.
        if parts[0] not in names.DISTRIBUTIONS:
            neighbours = [folder] if Path(module.path).stem != parts[0] else []
            folders = itertools.chain(folders, neighbours, self._project_folders(parts[0]))
        return next(search(folders, portions=True), None)

    def _project_folders(self, name: str) -> Iterator[Path]:
        if self._index is None:
            self._index = _index(self._path if self._is_folder else _project(self._path))
        yield from (each for each in self._index.get(name, ()) if _package_root(each) == each)


def module_name(file: str) -> str:
    """Returns the dotted name of a file, from the packages that hold it."""
    path = Path(os.path.abspath(file))
    return ".".join(path.with_suffix("").relative_to(_package_root(path.parent)).parts)


def _follow(base: Path, parts: Sequence[str]) -> Target:
    files: list[str] = []
    for index, part in enumerate(parts):
        path = base / part
        is_package = os.path.isfile(path / "__init__.py")
        if not is_package and os.path.isfile(f"{path}.py"):
            return Target((*files, f"{path}.py"))
        if not os.path.isdir(path):
            # The last part may be a member rather than a module.
            is_absent = index < len(parts) - 1 and not _has_extension(base, part)
            return Target(tuple(files), absent=".".join(parts[: index + 1]) if is_absent else "")
        files += [str(path / "__init__.py")] if is_package else []
        base = path
    return Target(tuple(files))


def _holds(base: Path, parts: Sequence[str], portions: bool) -> bool:
    """Whether a folder holds a module, a package or, with `portions`, a namespace package."""
    path = base / parts[0]
    if os.path.isfile(f"{path}.py") or _has_extension(base, parts[0]):
        return True
    if os.path.isfile(path / "__init__.py"):
        return not (parts[0] == "tf_util" and os.path.isdir(path / "legacy" / "shims"))
    if not (portions and os.path.isdir(path)):
        return False
    return _holds(path, parts[1:], True) if parts[1:] else any(path.glob("*.py"))


def _has_extension(folder: Path, name: str) -> bool:
    return os.path.isdir(folder) and name in _extensions(folder)


@functools.lru_cache(maxsize=None)
def _extensions(folder: Path) -> set[str]:
    files = next(os.walk(folder), ("", [], []))[2]
    return {file.partition(".")[0] for file in files if file.endswith(_EXTENSIONS)}


def _package_root(folder: Path) -> Path:
    while os.path.isfile(folder / "__init__.py") and folder != folder.parent:
        folder = folder.parent
    return folder


def _python_path() -> list[Path]:
    folders = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    return [Path(each).resolve() for each in folders if not each.startswith(sys.prefix)]


def _added_folders(module: Module) -> Iterator[Path]:
    """Guesses the folders that a module adds to `sys.path`, from the strings in the statement."""
    folder = Path(module.path).absolute().parent
    for strings in module.path_edits:
        tail = os.path.join("", *(text.lstrip("/") for text in strings if "\0" not in text))
        for base in (Path.cwd(), folder, *list(folder.parents)[:2]):
            yield Path(os.path.normpath(base / tail))
        yield from (Path(text) for text in strings if os.path.isabs(text) and "\0" not in text)


def _project(script: str) -> str:
    """Returns the folder of the code base that holds a script."""
    folder = Path(script).absolute().parent
    for parent in (folder, *folder.parents):
        if any(os.path.exists(parent / mark) for mark in _PROJECT_MARKS):
            return str(parent)
    return str(Path.cwd() if Path.cwd() in folder.parents else _package_root(folder))


def _index(top: str) -> dict[str, list[Path]]:
    """For each name of a file or folder below `top`, the folders that hold one, nearest first."""
    index = collections.defaultdict(list)
    walk = os.walk(os.path.abspath(top))
    for folder, children, files in itertools.islice(walk, _MOST_FOLDERS):
        children[:] = sorted(name for name in children if not sources.is_foreign(folder, name))
        for name in {*children, *(file.partition(".")[0] for file in files)}:
            index[name].append(Path(folder))
    return {name: sorted(index[name], key=lambda each: len(each.parts)) for name in index}
