"""Writes the API reference from the docstrings: `python scripts/write_api_docs.py [FILE]`."""

from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import Any, Iterator

import griffe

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

HEADER = """# API reference

Every name below is an attribute of `tf_util`. Examples assume `import tf_util as U`,
`import tensorflow.compat.v1 as tf`, `import numpy as np` and a default session.
`make api-docs` writes this page from the docstrings.
"""


def markdown(documented: Any) -> str:
    """Returns a docstring with its sections as lists and its examples as code blocks."""
    if documented.docstring is None:
        raise SystemExit(f"{documented.path} is public, so it needs a docstring.")
    parts = []
    for paragraph in documented.docstring.value.split("\n\n"):
        title, _, body = paragraph.partition("\n")
        if paragraph.startswith(">>>"):
            paragraph = f"```pycon\n{paragraph}\n```"
        elif title == "Returns:":
            paragraph = "Returns: " + " ".join(body.split())
        elif title in ("Args:", "Attributes:", "Raises:"):
            items = re.sub(r"^    ([\w*.]+): ", r"- `\1`: ", body, flags=re.M)
            paragraph = f"{title}\n\n" + re.sub(r"\n +", " ", items)
        parts.append(paragraph)
    return "\n\n".join(parts)


def signature(item: Any) -> str:
    """Returns the name with its parameters and their defaults, but without types."""
    if not item.is_function and not (item.is_class and item.parameters):
        return item.name
    kinds, shown = griffe.ParameterKind, []
    for parameter in item.parameters:
        if parameter.kind is kinds.keyword_only and not any(s.startswith("*") for s in shown):
            shown.append("*")
        stars = {kinds.var_positional: "*", kinds.var_keyword: "**"}.get(parameter.kind, "")
        default = "" if stars or parameter.default is None else f"={parameter.default}"
        if parameter.name not in ("self", "cls"):
            shown.append(f"{stars}{parameter.name}{default}")
    return f"{item.name}({', '.join(shown)})"


def entry(item: Any, level: str = "###") -> Iterator[str]:
    """Yields the paragraphs for one name, and for the public members of a class."""
    yield f"{level} `{signature(item)}`"
    yield markdown(item)
    for name, member in item.members.items() if item.is_class else ():
        if not name.startswith("_") and not member.is_alias and member.docstring:
            yield from entry(member, "####")


def reference() -> Iterator[str]:
    """Yields the paragraphs of the page."""
    package = griffe.load("tf_util", search_paths=[ROOT])
    paths = re.findall(
        r"^from \.(\S+) import \(?\s*(\w+)", (ROOT / "tf_util/__init__.pyi").read_text(), re.M
    )
    left = sorted(
        (package[module][name] for module, name in paths), key=lambda x: (x.parent.path, x.lineno)
    )
    yield HEADER
    yield " · ".join(f"[{t}](#{t.lower().replace(',', '').replace(' ', '-')})" for t in TOPICS)
    for topic, modules in TOPICS.items():
        yield f"## {topic}"
        yield from (markdown(package[module]) for module in modules.split() if module in INTRODUCED)
        for module in modules.split():
            for item in [x for x in left if x.path.startswith(f"tf_util.{module}.")]:
                left.remove(item)
                yield from entry(item)
    if left:
        raise SystemExit(f"Add the module of {left[0].path} to TOPICS.")
    yield "## `tf_util.baselines`"
    yield markdown(package["baselines"])
    for name in "make_session", "get_session", "get_available_gpus":
        yield from entry(package["baselines"][name])


if __name__ == "__main__":
    target = Path(sys.argv[1]) if sys.argv[1:] else ROOT / "docs" / "api.md"
    target.write_text("\n\n".join(part.strip() for part in reference()) + "\n", encoding="utf-8")
