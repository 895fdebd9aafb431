"""Finds the imported names that a syntax tree uses, such as `tensorflow.contrib.layers`."""

from __future__ import annotations

import ast
from typing import Dict, Iterator, NamedTuple, Optional

# A local name, and the dotted name that it stands for; None where it hides an import.
_Aliases = Dict[str, Optional[str]]

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_CATCHES = {"ImportError", "ModuleNotFoundError", "AttributeError", "Exception", "BaseException"}
# No real name has more parts; the limit keeps chains of aliases from growing without end.
_MAX_PARTS = 16


class Reference(NamedTuple):
    """One use of an imported name. `guarded` means that a `try` expects it to be missing."""

    name: str
    line: int
    is_import: bool
    guarded: bool


def find(tree: ast.Module) -> Iterator[Reference]:
    """Yields each absolute import, and each use of one through any alias."""
    scopes: list[tuple[ast.AST, tuple[_Aliases, ...]]] = [(tree, ())]
    while scopes:
        scope, outer = scopes.pop()
        nodes = list(_walk(scope))
        aliases: tuple[_Aliases, ...] = ({}, *outer)
        _bind([node for node, _ in nodes], aliases)
        inner_links = {id(node.value) for node, _ in nodes if isinstance(node, ast.Attribute)}
        for node, guarded in nodes:
            if isinstance(node, _FUNCTIONS):
                scopes.append((node, aliases))
            elif isinstance(node, (ast.Import, ast.ImportFrom)):
                for _, _, name in _imports(node):
                    yield Reference(name, node.lineno, True, guarded)
            elif isinstance(node, ast.Attribute) and id(node) not in inner_links:
                used = _dotted(node if isinstance(node.ctx, ast.Load) else node.value, aliases)
                if used:
                    yield Reference(used, node.lineno, False, guarded)


def _walk(scope: ast.AST) -> Iterator[tuple[ast.AST, bool]]:
    """Yields a scope's nodes in source order. It does not recurse, as trees can be very deep."""
    stack = [(child, False) for child in reversed(list(ast.iter_child_nodes(scope)))]
    while stack:
        node, guarded = stack.pop()
        yield node, guarded
        if isinstance(node, _FUNCTIONS):
            continue
        # A handler is an alternative to the body, so only one of the two need work.
        guarded = guarded or (isinstance(node, ast.Try) and _expects_missing_name(node))
        stack += [(child, guarded) for child in reversed(list(ast.iter_child_nodes(node)))]


def _expects_missing_name(node: ast.Try) -> bool:
    return any(
        handler.type is None
        or any(getattr(part, "id", None) in _CATCHES for part in ast.walk(handler.type))
        for handler in node.handlers
    )


def _bind(nodes: list[ast.AST], aliases: tuple[_Aliases, ...]) -> None:
    """Fills the innermost of `aliases` with what a scope's nodes bind."""
    local = aliases[0]
    for node in nodes:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            local.update((bound, target) for bound, target, _ in _imports(node))
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            local[node.targets[0].id] = _dotted(node.value, aliases) or local.get(
                node.targets[0].id
            )
        elif isinstance(node, ast.arg):
            local[node.arg] = None
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            local.setdefault(node.id, None)


def _imports(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str, str]]:
    """Yields the name that an import binds, what that stands for, and what it loads."""
    for alias in node.names:
        if isinstance(node, ast.Import):
            root = alias.name.partition(".")[0]
            yield alias.asname or root, alias.name if alias.asname else root, alias.name
        elif node.module and not node.level:
            name = node.module if alias.name == "*" else f"{node.module}.{alias.name}"
            yield alias.asname or alias.name, name, name


def _dotted(node: ast.AST, aliases: tuple[_Aliases, ...]) -> str | None:
    attributes = []
    while isinstance(node, ast.Attribute):
        attributes.append(node.attr)
        node = node.value
    if not isinstance(node, ast.Name):
        return None
    root = next((scope[node.id] for scope in aliases if node.id in scope), None)
    return root and ".".join([*root.split("."), *reversed(attributes)][:_MAX_PARTS])
