"""Tells, without running a file, which old copy it is and which of its names we can serve."""

from __future__ import annotations

import ast
import functools
import re
from typing import NamedTuple, Optional, Tuple

from tf_util.legacy.replace.sources import SOURCES, Source

# Each parameter's name and default; None for a plain value.
Signature = Optional[Tuple[Tuple[str, Optional[str]], ...]]

_LEAST_MARKS = 2
_ANY_DEFAULT = repr(...)


class Recognition(NamedTuple):
    """The source of a file, the names that are that source's, and the file's other names."""

    source: Source
    replaced: list[str]
    kept: list[str]

    def __str__(self) -> str:
        replaced, kept = (
            ", ".join(name for name in names if not name.startswith("_")) or "nothing"
            for names in (self.replaced, self.kept)
        )
        return f"{self.source.title}. From {self.source.reading}: {replaced}. Kept: {kept}"


def recognize(tree: ast.Module) -> Recognition | None:
    """Returns the source that the file fits best, or None if it only shares some spellings.

    A name whose parameters or defaults differ from the source's is the file's own.
    """
    own = {defined_name(node): _signature(node) for node in tree.body}
    own.pop("", None)
    best, best_score = None, (0, 0)
    for source in SOURCES:
        forms, marks = _entries(source)
        shared = [name for name in own if name in forms]
        replaced = [name for name in shared if any(_fits(own[name], f) for f in forms[name])]
        score = (len(replaced), -len(forms))
        is_copy = len(marks.intersection(replaced)) >= _LEAST_MARKS
        if is_copy and 2 * len(replaced) > len(shared) and score > best_score:
            kept = [name for name in own if name not in replaced]
            best, best_score = Recognition(source, replaced, kept), score
    return best


def defined_name(node: ast.stmt) -> str:
    """Returns the one name that a statement defines, or an empty string."""
    if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
        return node.name
    if isinstance(node, ast.Assign) and len(node.targets) == 1:
        return getattr(node.targets[0], "id", "")
    return getattr(node.target, "id", "") if isinstance(node, ast.AnnAssign) else ""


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
