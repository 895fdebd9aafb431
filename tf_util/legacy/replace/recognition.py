"""Tells, without running a file, which old copy it is and which of its names we can serve.

Names and signatures say which source a file is from. A name is replaced only if its body is that of
an upstream revision, and nothing that the owner wrote depends on that body or bears on it.
"""

from __future__ import annotations

import ast
import functools
import os
import re
from typing import Iterator, NamedTuple, Optional, Tuple

from tf_util.legacy import syntax
from tf_util.legacy.replace import digests
from tf_util.legacy.replace.digests import Statement, defined_name
from tf_util.legacy.replace.sources import OTHER_MEANINGS, SOURCES, Source

# Each parameter's name and default; None for a plain value.
Signature = Optional[Tuple[Tuple[str, Optional[str]], ...]]

_LEAST_MARKS = 2
_ANY_DEFAULT = repr(...)
# Ours are made to be subclassed, as the old ones were.
_BASE_CLASSES = {"TfInput", "PlacholderTfInput", "BatchInput", "Module"}


class Recognition(NamedTuple):
    """What `--replace` does with a file.

    Attributes:
        source: Where the file is from.
        replaced: The names that tf_util serves.
        kept: The file's other names.
        reasons: For each upstream name among those, why it is kept, in a few words.
    """

    source: Source
    replaced: list[str]
    kept: list[str]
    reasons: dict[str, str]

    @property
    def edited(self) -> list[str]:
        """The upstream names that are kept: what someone who deletes the file must carry over."""
        return list(self.reasons)

    def __str__(self) -> str:
        replaced = ", ".join(name for name in self.replaced if not name.startswith("_"))
        kept = ", ".join(
            f"{name} ({self.reasons[name]})" if name in self.reasons else name
            for name in self.kept
            if name in self.reasons or not name.startswith("_")
        )
        return (
            f"{self.source.title}. From {self.source.reading}: {replaced or 'nothing'}. "
            f"Kept: {kept or 'nothing'}"
        )


def recognize(tree: ast.Module, path: str | None = None) -> Recognition | None:
    """Returns what would be replaced in a file, or None if it only shares some spellings.

    Args:
        tree: The file's syntax tree.
        path: The file, so that an edit is also seen in a file beside it that it imports.
    """
    signatures = {defined_name(node): _signature(node) for node in tree.body}
    signatures.pop("", None)
    fitting = {source: _fitting(signatures, source) for source in SOURCES}
    candidates = [source for source in SOURCES if _is_copy(signatures, fitting[source], source)]
    if not candidates:
        return None
    statements = digests.statements(tree)

    def score(source: Source) -> tuple[int, ...]:
        known = digests.upstream_digests()[source.upstream]
        unedited = {each.name for each in statements if each.digest in known.get(each.name, ())}
        return len(unedited & fitting[source]), len(fitting[source]), -len(_entries(source)[0])

    source = max(candidates, key=score)
    # Between releases, a project had the names of both.
    served = {name for each in SOURCES if each.reading == source.reading for name in fitting[each]}
    known = _known_digests(source.reading)
    reasons = dict(_edits(statements, known, path))
    for name in served_names(source.reading) & signatures.keys() - served:
        reasons.setdefault(name, "an upstream revision with other parameters")
    _spread(reasons, statements, known)
    replaced = [name for name in signatures if name in served and name not in reasons]
    kept = [name for name in signatures if name not in replaced]
    # A name that only another project has is the owner's own.
    upstream = {*digests.upstream_digests()[source.upstream], *_entries(source)[0]}
    named = {name: reasons[name] for name in kept if name in reasons and name in upstream}
    return Recognition(source, replaced, kept, named)


def served_names(reading: str) -> set[str]:
    """Returns the names of all the sources that have this reading."""
    return {name for each in SOURCES if each.reading == reading for name in _entries(each)[0]}


def _fitting(signatures: dict[str, Signature], source: Source) -> set[str]:
    forms, _ = _entries(source)
    return {
        name
        for name, own in signatures.items()
        if any(_fits(own, form) for form in forms.get(name, ()))
    }


def _is_copy(signatures: dict[str, Signature], fitting: set[str], source: Source) -> bool:
    forms, marks = _entries(source)
    return len(marks & fitting) >= _LEAST_MARKS and 2 * len(fitting) > len(
        forms.keys() & signatures
    )


@functools.lru_cache(maxsize=None)
def _known_digests(reading: str) -> dict[str, set[str]]:
    """The projects that share a reading also copied from each other."""
    known: dict[str, set[str]] = {}
    for source in SOURCES:
        if source.reading == reading:
            for name, each in digests.upstream_digests()[source.upstream].items():
                known.setdefault(name, set()).update(each)
    return known


def _edits(
    statements: list[Statement], known: dict[str, set[str]], path: str | None
) -> Iterator[tuple[str, str]]:
    """Yields each name whose own definition is not one that we match, and why."""
    for statement in statements:
        name = statement.name
        if name and statement.digest not in known.get(name, ()):
            yield name, "edited"
        elif statement.digest in OTHER_MEANINGS:
            yield name, "an upstream revision that works differently"
        elif name and path:
            for imported in sorted(statement.imported):
                module, _, member = imported.rpartition(".")
                file = os.path.join(os.path.dirname(path), f"{module.rpartition('.')[2]}.py")
                if member in known and _is_edited_in(file, member, known):
                    yield name, f"uses {member} of {os.path.basename(file)}"


def _is_edited_in(file: str, name: str, known: dict[str, set[str]]) -> bool:
    try:
        statements = digests.statements(syntax.parse_file(file))
    except syntax.UnreadableError:  # Mostly there is no such file: the module is a library's.
        return False
    reasons = dict(_edits(statements, known, None))
    _spread(reasons, statements, known)
    return name in reasons


def _spread(
    reasons: dict[str, str], statements: list[Statement], known: dict[str, set[str]]
) -> None:
    """Adds the names that use a kept one, and those whose insides kept code needs."""
    upstream = [each for each in statements if each.digest in known.get(each.name, ())]
    state = {each.name for each in upstream if isinstance(each.node, (ast.Assign, ast.AnnAssign))}
    count = -1
    while count < len(reasons):
        count = len(reasons)
        for statement in statements:
            if statement.name and statement.name not in reasons:
                for name in sorted(statement.reads & reasons.keys())[:1]:
                    reasons[statement.name] = f"uses {name}"
                continue
            user = statement.name or f"line {statement.node.lineno}"
            for name in statement.changes | statement.updates & state:
                reasons.setdefault(name, f"changed by {user}")
            needed = statement.bases - _BASE_CLASSES
            private = statement.attributes - statement.members
            needed.update(each.name for each in upstream if private & each.members)
            for name in needed:
                reasons.setdefault(name, f"needed by {user}")


def _fits(own: Signature, form: Signature) -> bool:
    """Earlier revisions lack the last parameters, or their defaults."""
    if own is None or form is None:
        return own is form
    return (
        len(own) <= len(form)
        and all(default is not None for _, default in form[len(own) :])
        and all(
            name == known and (default in (None, known_default) or known_default == _ANY_DEFAULT)
            for (name, default), (known, known_default) in zip(own, form)
        )
    )


def _signature(node: ast.stmt) -> Signature:
    if isinstance(node, ast.ClassDef):
        constructors = [_signature(each) for each in node.body if defined_name(each) == "__init__"]
        return (constructors[-1] or ())[1:] if constructors else ()
    if not isinstance(node, ast.FunctionDef):
        return None
    arguments = node.args
    defaults = [None] * (len(arguments.args) - len(arguments.defaults))
    named = zip((each.arg for each in arguments.args), [*defaults, *map(_text, arguments.defaults)])
    others = [each for each in (arguments.vararg, *arguments.kwonlyargs, arguments.kwarg) if each]
    return (*named, *((f"*{each.arg}", None) for each in others))


def _text(default: ast.expr) -> str:
    """Spells a default so that `1` equals `1.0`, and `tf.float32` equals `tf1.float32`."""
    if isinstance(default, ast.Attribute):
        return default.attr
    try:
        value = ast.literal_eval(default)
        return repr(float(value) if type(value) is int else value)
    except (ValueError, TypeError, OverflowError, RecursionError):
        return "?"


@functools.lru_cache(maxsize=None)
def _entries(source: Source) -> tuple[dict[str, list[Signature]], set[str]]:
    forms: dict[str, list[Signature]] = {}
    marks = set()
    for entry in filter(None, map(str.strip, re.split("[;\n]", source.entries))):
        text = entry.lstrip("*")
        node = ast.parse(f"def {text}: pass" if "(" in text else f"{text} = None").body[0]
        forms.setdefault(defined_name(node), []).append(_signature(node))
        if entry.startswith("*"):
            marks.add(defined_name(node))
    return forms, marks
