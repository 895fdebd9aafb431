"""Says what each line of a code base needs, and which of those needs would stop it."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Iterator, NamedTuple

from tf_util.legacy import table
from tf_util.legacy.check import names, sources
from tf_util.legacy.check.branches import Reach
from tf_util.legacy.check.modules import Kind, Module, Use
from tf_util.legacy.check.names import MISSING_PACKAGE, SUPPLIED, UNSUPPORTED, Resolution
from tf_util.legacy.check.program import Program, module_name
from tf_util.legacy.errors import LegacyError
from tf_util.legacy.imports.library import look_up
from tf_util.legacy.replace import recognition
from tf_util.legacy.shims import python2

REPLACEABLE = "replaceable"
UNREADABLE = "unreadable"
KINDS = (SUPPLIED, UNSUPPORTED, MISSING_PACKAGE, REPLACEABLE, UNREADABLE)

_IDS = (Kind.ENVIRONMENT, Kind.MADE_ENVIRONMENT)
# Programs often take their environment id from a command in one of these.
_TEXT_SUFFIXES = (".bash", ".cfg", ".gin", ".json", ".md", ".rst", ".sh", ".txt", ".yaml", ".yml")
_MOST_TEXT_BYTES = 2**18
# A star import of one of these brings Python 2's builtins back.
_COMPATIBILITY_PACKAGES = ("builtins", "future", "past", "six")


class Finding(NamedTuple):
    """One fact about one line. A blocker is a fault that an ordinary run would meet.

    Attributes:
        cell: In a notebook, the cell's position from 1. `line` then counts within the cell.
        part: The part that `tf-util install` would add for it.
        may_fail: Whether it is no blocker only because the program may not get there.
    """

    file: str
    line: int
    kind: str
    name: str
    message: str
    blocker: bool
    cell: int = 0
    part: str = ""
    may_fail: bool = False


class Report(NamedTuple):
    """The number of files that were read, the findings by file and line, and how to run it.

    Attributes:
        program: The words that run the script that was named, or the likeliest one of a folder.
        python_path: The folders of the code base that it imports from, but Python would not search.
    """

    files: int
    findings: list[Finding]
    program: list[str]
    python_path: list[str]


def read(path: str, *, resolve: bool = True, supplied: bool = True) -> Report:
    """Checks a folder, or a script with what it imports.

    Args:
        path: The folder, script or notebook.
        resolve: Whether to import the supported libraries, to look up the names used from them.
        supplied: Whether to look up even the names that are sure to work, to list the supplied.
    """
    if not os.path.lexists(path):
        raise LegacyError(f"Cannot check {path}: there is no such file or folder.")
    program = Program(path)
    found: list[Finding] = []
    if os.path.isdir(path):
        found += _start_folder(program, path)
    else:
        program.start([program.load(path)])
    checker = _Checker(program, resolve, supplied)
    for module in list(program.modules.values()):
        found += checker.check(module)
    script = min(program.scripts, key=_script_rank, default=None)
    return Report(
        len(program.modules),
        sorted(set(found), key=lambda each: (each.file, each.cell, each)),
        *(program.launch(script) if script else ([path], [])),
    )


def requirements(path: str) -> tuple[list[str], list[str]]:
    """Returns the missing parts that a code base may need, and the other packages that it lacks."""
    missing = [
        each
        for each in read(path, resolve=False).findings
        if each.kind == MISSING_PACKAGE and (each.part or each.blocker)
    ]
    others = {each.name for each in missing if not each.part}
    return sorted({each.part for each in missing if each.part}), sorted(others)


def _start_folder(program: Program, top: str) -> Iterator[Finding]:
    """Takes as scripts the files that act, and those that nothing else leads to."""
    errors: list[OSError] = []
    files = list(sources.walk(top, errors.append))
    modules = [program.load(f) for f in files if f.endswith(".py") or sources.is_notebook(f)]
    if not modules and not errors:
        raise LegacyError(f"Cannot check {top}: it holds no Python file or notebook.")
    imported = {
        program.load(file)
        for module in modules
        for use in module.uses
        if use.kind is Kind.IMPORT
        for target in [program.target(module, use.name)]
        for file in (target.files if target else ())
        if program.load(file) is not module
    }
    guarded = {m for m in modules if any(len(set(use.context)) > 1 for use in m.uses)}
    libraries = _carried_libraries(top, modules)
    own = [module for module in modules if module not in libraries] or modules
    program.start(module for module in own if module not in imported or module in guarded)
    # What remains is imported only in a cycle, or only by code that never runs.
    program.start(module for module in own if not program.module_reach(module) and module.is_script)
    for error in errors:
        message = f"It cannot be read as Python 3: {error.strerror}"
        yield Finding(error.filename, 1, UNREADABLE, "", message, True)
    for file in files:
        if file.endswith(_TEXT_SUFFIXES):
            yield from _mentioned_environments(file)


def _carried_libraries(top: str, modules: list[Module]) -> set[Module]:
    """Returns the files of other projects, which count only as far as the program imports them."""
    names_of_libraries = {library.name for library in table.libraries()}
    carried = set()
    for module in modules:
        folders = Path(os.path.relpath(module.path, top)).parts[:-1]
        for depth, name in enumerate(folders, 1):
            folder = Path(top, *folders[:depth])
            is_copy = name in names_of_libraries and os.path.isfile(folder / "__init__.py")
            is_top = not os.path.isfile(folder.parent / "__init__.py")
            if (is_copy and is_top) or name in ("third_party", "vendor", "_vendor", "external"):
                carried.add(module)
    return carried


def _mentioned_environments(file: str) -> Iterator[Finding]:
    try:
        if not os.path.isfile(file) or os.path.getsize(file) > _MOST_TEXT_BYTES:
            return
        lines = Path(file).read_text(encoding="utf-8", errors="replace").splitlines()
    except OSError:
        return
    for number, line in enumerate(lines, 1):
        for word in re.findall(r"[\w-]+", line) if "-v" in line else ():
            found = _environment(word)
            if found and found.part:
                yield Finding(file, number, *found[:3], False, part=found.part, may_fail=True)


def _environment(text: str) -> Resolution | None:
    found = names.environment(text)
    if found and found.refusal:
        return Resolution(UNSUPPORTED, text, found.refusal)
    if found and found.part and not names.is_complete(found.part):
        return names.part_resolution(found.part, text)
    return Resolution(SUPPLIED, text, found.note, fails=False) if found and found.note else None


class _Checker:
    """Turns the uses of a program's modules into findings."""

    def __init__(self, program: Program, resolve: bool, supplied: bool) -> None:
        self._program, self._resolve, self._supplied = program, resolve, supplied
        modules = program.modules.values()
        uses = [(module, use) for module in modules for use in module.uses]
        self._globals = {name for module in modules for name in module.globals}
        self._assigned = {name: True for module in modules for name in module.assigned if name}
        self._methods = {getattr(f.node, "name", "") for m in modules for f in m.functions}
        imports = [(module, use) for module, use in uses if use.kind is Kind.IMPORT]
        self._imported = {
            use.name.partition(".")[0]
            for module, use in imports
            if not program.target(module, use.name)
        }
        self._uses_gym = "gym" in self._imported or "gymnasium" not in self._imported
        self._may_register = any(map(names.may_add_environments, self._imported)) or any(
            use.kind is Kind.MEMBER and use.name == "register" for _, use in uses
        )
        self._entry_points = {
            use.name for _, use in imports if use.context.as_module is Reach.REGISTERED
        }
        ids = {
            use.name
            for module, use in uses
            if use.kind in _IDS and program.reach(module, use) >= Reach.CONDITIONAL
        }
        found = [_environment(text) for text in ids if names.environment(text)]
        self._has_working_id = not all(each and each.fails for each in found)

    def check(self, module: Module) -> Iterator[Finding]:
        """Yields the findings of one module."""
        loaded = self._program.module_reach(module)
        for line, found in self._whole_file(module):
            yield _finding(module, line, found, loaded, loaded is Reach.ALWAYS)
        for use in module.uses:
            reach = self._program.reach(module, use)
            if use.kind not in (Kind.LOCAL, Kind.MEMBER) and (reach or self._supplied):
                for found in self._resolutions(module, use):
                    yield _finding(module, use.line, found, reach, self._stops(module, use, found))
        copy = recognition.recognize(module.source.tree, module.path)
        if copy and not sources.is_notebook(module.path):
            fix = f"To use tf_util in its place, pass --replace {module.path}"
            name = module_name(module.path)
            yield Finding(module.path, 1, REPLACEABLE, name, f"A copy from {copy}. {fix}", False)

    def _whole_file(self, module: Module) -> Iterator[tuple[int, Resolution]]:
        for line, error in module.source.errors:
            message = f"It cannot be read as Python 3: {error}"
            if sources.is_python_2(error):
                message = f"{message.rstrip('.?')}. {python2.ADVICE}."
            yield line, Resolution(UNREADABLE, "", message)
        for part in table.parts().values() if module in self._program.scripts else ():
            is_notebook = part.name == "notebooks" and sources.is_notebook(module.path)
            if (part.essential or is_notebook) and not names.is_complete(part):
                yield 1, names.part_resolution(part, "A notebook" if is_notebook else "The runner")

    def _stops(self, module: Module, use: Use, found: Resolution) -> bool:
        """Whether an ordinary run of the program gets to a use."""
        reach = self._program.reach(module, use)
        if use.kind in _IDS:
            # One of several choices blocks nothing, unless none of them can be made.
            return reach >= (Reach.ALWAYS if self._has_working_id else Reach.CONDITIONAL)
        if self._program.local_reach(module, use) < Reach.ALWAYS:
            return False
        if reach is Reach.REGISTERED:
            # Which of its own environments a run makes is not known, but they share a simulator.
            return not self._has_working_id and bool(found.part or len(self._entry_points) == 1)
        # An import in a function that only some runs call is of an optional back end.
        return reach >= (Reach.ALWAYS if use.kind is Kind.IMPORT else Reach.CONDITIONAL)

    def _resolutions(self, module: Module, use: Use) -> Iterator[Resolution]:
        if use.kind is Kind.PYTHON_2:
            if self._is_python_2(module, use.name):
                yield Resolution(UNSUPPORTED, use.name, f"{python2.ADVICE}.")
        elif use.kind not in _IDS:
            yield from self._name_resolutions(module, use)
        elif use.kind is Kind.MADE_ENVIRONMENT and self._is_unknown_id(use.name):
            message = "gym has no such id. Check its spelling, or import what registers it."
            yield Resolution(UNSUPPORTED, use.name, message)
        elif self._uses_gym:
            yield from filter(None, [_environment(use.name)])

    def _name_resolutions(self, module: Module, use: Use) -> Iterator[Resolution]:
        is_import = use.kind is Kind.IMPORT
        target = self._program.target(module, use.name if is_import else use.name.partition(".")[0])
        if target:
            if target.absent and is_import:
                message = "The code base has no such module. Its README may say how to build it."
                yield Resolution(MISSING_PACKAGE, target.absent, message)
            return
        part = names.missing_part(use.name)
        root_part = names.missing_part(use.name.partition(".")[0])
        # A use of what the import already lacks would only repeat that finding.
        if part and (is_import or part != root_part):
            yield part
        if part and part.fails:
            return
        found = names.missing_package(use.name) if is_import else None
        is_settled = not self._supplied and names.is_sure(use.name)
        if self._resolve and not (found or is_settled or look_up(use.name, self._assigned)):
            found = names.resolve(use.name)
        if found:
            yield found

    def _is_python_2(self, module: Module, name: str) -> bool:
        if name in python2.DICT_METHODS:
            # Old pandas had `iteritems` too, and the runner supplies it.
            return name not in self._methods and not (
                name == "iteritems" and "pandas" in self._imported
            )
        may_import = name in self._globals or self._imported.intersection(_COMPATIBILITY_PACKAGES)
        return not (module.has_star_import and may_import)

    def _is_unknown_id(self, text: str) -> bool:
        """Whether an id is not in the table, and nothing that the program imports may add it."""
        return not (names.environment(text) or ":" in text or self._may_register)


def _finding(module: Module, line: int, found: Resolution, reach: Reach, stops: bool) -> Finding:
    cell, line = module.source.place(line)
    blocker = found.fails and stops
    may_fail = found.fails and not blocker and reach > Reach.NEVER
    part = found.part if reach else ""
    return Finding(module.path, line, *found[:3], blocker, cell, part, may_fail)


def _script_rank(module: Module) -> tuple[bool, bool, bool, int]:
    """Puts first the file that a folder is likeliest to be run by."""
    name = os.path.basename(module.path)
    is_other = bool(re.search(r"^(setup|conf|conftest|__init__)\.py|test", name))
    is_main = bool(re.match("main|train|run", name))
    return is_other, not module.is_script, not is_main, module.path.count(os.sep)
