"""Writes the API reference from the docstrings: `python scripts/write_api_docs.py [FILE]`."""

from __future__ import annotations

import ast
import re
import sys
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, Iterator

import griffe
import griffe2md

ROOT = Path(__file__).resolve().parent.parent

# Each topic, and the modules whose public names it lists.
TOPICS = {
    "Sessions and state": "graph.sessions graph.devices graph.variables",
    "Functions and inputs": "graph.functions graph.loops graph.placeholders",
    "Scopes and copies": "graph.scopes graph.copies graph.nested graph.traversal",
    "Shapes, flat vectors and gradients": "graph.shapes graph.flat",
    "Tensor maths and losses": "nn.reductions nn.tensors nn.activations nn.losses",
    "Layers": "nn.layers nn.networks nn.modules",
    "Sampling and distributions": "nn.sampling nn.distributions",
    "Returns": "rl.returns",
    "Episodes, schedules and agents": "rl.episodes rl.schedules rl.multi_agent",
    "Summaries": "graph.summaries",
    "Trajectories": "trajectories",
    "Storage": "storage.checkpoints storage.variable_files storage.atomic",
    "Export": "export",
    "Several processes": "distributed",
    "Errors": "errors storage.errors",
}
# Modules whose docstring states rules for all of their names.
INTRODUCED = ("nn.layers", "nn.sampling", "nn.distributions", "rl.returns", "errors")

SUBPACKAGES = ["experiments", "legacy"]

STYLE = {
    "show_root_full_path": False,
    "show_root_members_full_path": False,
    "show_object_full_path": False,
    "show_if_no_docstring": False,
    "show_bases": False,
    "inherited_members": False,
    "members_order": "source",
    "summary": False,
    "line_length": 1000,  # Keeps the page the same with and without a formatter installed.
}

HEADER = """# API reference

Names are attributes of `tf_util`, up to the sections on its subpackages. Examples assume
`import tf_util as U`, `import tensorflow.compat.v1 as tf`, `import numpy as np` and a default
session. `make api-docs` writes this page from the docstrings.
"""


def markdown(documented: Any, level: int = 3) -> str:
    """Returns the entry for one name, with the public members of a class."""
    if documented.docstring is None:
        raise SystemExit(f"{documented.path} is public, so it needs a docstring.")
    text = griffe2md.render_object_docs(documented, {**STYLE, "heading_level": level})
    # It links each type to a heading that this page lacks, and leaves doctests unfenced.
    text = re.sub(r"\[([^][]+)\]\(#[\w.]+\)", r"\1", text)
    text = re.sub(r"^>>> .*?(?=\n\n|\n?\Z)", r"```pycon\n\g<0>\n```", text, flags=re.M | re.S)
    text = text.replace("```python", "```py")  # The tests run each `python` block of the docs.
    return re.sub(r"\n{3,}", "\n\n", text)


def exported(package: Any, listing: Path) -> list[Any]:
    """Returns what a stub or an `__init__.py` exports, in the order of the source."""
    found = [
        package.modules_collection[f"{module}.{alias.name}"]
        for node in ast.parse(listing.read_text(encoding="utf-8")).body
        if isinstance(node, ast.ImportFrom)
        for module in [resolve_name("." * node.level + (node.module or ""), package.path)]
        for alias in node.names
        if alias.asname or alias.name in (package.exports or ())
    ]
    targets = [item.final_target if item.is_alias else item for item in found]
    return sorted(targets, key=lambda item: (item.parent.path, item.lineno))


def reference() -> Iterator[str]:
    """Yields the paragraphs of the page."""
    package = griffe.load(
        "tf_util",
        search_paths=[ROOT],
        docstring_parser="google",
        docstring_options={"warnings": False, "returns_multiple_items": False},
    )
    left = exported(package, ROOT / "tf_util/__init__.pyi")
    yield HEADER
    yield " · ".join(f"[{t}](#{t.lower().replace(',', '').replace(' ', '-')})" for t in TOPICS)
    for topic, modules in TOPICS.items():
        yield f"## {topic}"
        yield from (package[name].docstring.value for name in modules.split() if name in INTRODUCED)
        for module in modules.split():
            for item in [x for x in left if x.path.startswith(f"tf_util.{module}.")]:
                left.remove(item)
                yield markdown(item)
    if left:
        raise SystemExit(f"Add the module of {left[0].path} to TOPICS.")
    yield "## `tf_util.baselines`"
    yield package["baselines"].docstring.value
    for name in "make_session", "get_session", "get_available_gpus":
        yield markdown(package["baselines"][name])
    for name in SUBPACKAGES:
        yield f"## `tf_util.{name}`"
        yield package[name].docstring.value
        listing = max((ROOT / "tf_util" / name).glob("__init__.py*"))  # Its stub, if it has one.
        yield from map(markdown, exported(package[name], listing))


if __name__ == "__main__":
    target = Path(sys.argv[1]) if sys.argv[1:] else ROOT / "docs" / "api.md"
    target.write_text("\n\n".join(part.strip() for part in reference()) + "\n", encoding="utf-8")
