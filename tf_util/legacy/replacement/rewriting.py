"""Compiles a recognized file with its source's definitions swapped for ours."""

from __future__ import annotations

import ast
from types import CodeType

from tf_util.legacy import syntax
from tf_util.legacy.replacement import recognition, serving


def compile_swapped(path: str) -> CodeType:
    """Returns the module's code. What is kept has its own file name and line numbers."""
    tree = syntax.parse_file(path)
    found = recognition.recognize(tree)
    if found is None:
        raise ImportError(f"{path} has changed, and is no longer a known copy of tf_util.py.")
    fetch = f"__import__({serving.__name__!r}, fromlist=['fetch']).fetch"
    for index, node in enumerate(tree.body):
        name = recognition.defined_name(node)
        if name in found.replaced:
            tree.body[index] = _at(node, f"{name} = {fetch}({found.source.reading!r}, {name!r})")
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    tree.body = [_optional(node) if _is_idle_import(node, used) else node for node in tree.body]
    return compile(tree, path, "exec", dont_inherit=True)


def _is_idle_import(node: ast.stmt, used: set[str]) -> bool:
    """Only swapped code needed it, though a star import of this file may pass it on."""
    if not isinstance(node, (ast.Import, ast.ImportFrom)):
        return False
    bound = {alias.asname or alias.name.partition(".")[0] for alias in node.names}
    return getattr(node, "module", None) != "__future__" and not bound & {"*", *used}


def _optional(node: ast.stmt) -> ast.stmt:
    attempt = _at(node, "try: pass\nexcept ImportError: pass")
    assert isinstance(attempt, ast.Try)
    attempt.body = [node]
    return attempt


def _at(place: ast.stmt, text: str) -> ast.stmt:
    statement = ast.parse(text).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, place)
    return statement
