"""Adds the digests of an upstream project's definitions to the table that `--replace` reads.

    python scripts/legacy/list_digests.py baselines path/to/clone path/to/unpacked/release

A git repository gives every revision on its current branch and tags; other branches and pull
requests hold work that was never released. Any other folder gives the files in it. Nothing is
fetched or run, and no code is stored.
"""

from __future__ import annotations

import argparse
import ast
import fnmatch
import subprocess
from pathlib import Path
from typing import Iterable, Iterator, Sequence

from tf_util.legacy.replace import digests, recognition
from tf_util.legacy.replace.sources import SOURCES

# Where a project keeps its definitions, if not in a `tf_util.py`.
FILES = {
    "batch-ppo": ["*ppo/utility.py"],
    "deepmimic": ["*tf_util.py", "*nets/net_builder.py", "*nets/fc_2layers_1024units.py"],
    "dqn-lambda": ["utils.py", "*dqn_utils.py"],
    "option-keyboard": ["*smart_module.py"],
    "pytorch-maddpg": ["*utilities.py"],
    "trax": [
        "*envs/trajectory.py",
        "*envs/time_step.py",
        "*trax/rl*/ppo.py",
        "*trax/rl/policy_based_utils.py",
    ],
}


def revisions(folder: Path, patterns: Sequence[str]) -> Iterator[bytes]:
    """Yields the contents of each file that matches, in each of its revisions."""
    repository = folder / ".git" if (folder / ".git").exists() else folder
    if not (repository.is_file() or (repository / "objects").is_dir()):
        for file in sorted(folder.rglob("*.py")):
            if any(fnmatch.fnmatch(file.relative_to(folder).as_posix(), each) for each in patterns):
                yield file.read_bytes()
        return
    git = ["git", f"--git-dir={repository}"]
    options = "log HEAD --tags -m --full-history --raw --no-abbrev --no-renames --format= --"
    changes = subprocess.check_output([*git, *options.split(), *patterns], text=True)
    for blob in sorted({line.split()[3] for line in changes.splitlines() if line[:1] == ":"}):
        if blob.strip("0"):  # All zeros mean that the file was deleted.
            yield subprocess.check_output([*git, "cat-file", "blob", blob])


def served_statements(source: bytes, names: Iterable[str]) -> list[digests.Statement]:
    """Returns the definitions of those names in a file, and of all that they use."""
    try:
        statements = digests.statements(ast.parse(source))
    except SyntaxError:  # A revision that never ran.
        return []
    wanted, count = set(names), 0
    while count < len(wanted):
        count = len(wanted)
        wanted.update(*[each.reads for each in statements if each.name in wanted])
    return [each for each in statements if each.name in wanted]


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("upstream", choices=sorted({source.upstream for source in SOURCES}))
    parser.add_argument("folders", nargs="+", type=Path, help="git repositories or plain folders")
    options = parser.parse_args(arguments)
    table = digests.upstream_digests()
    known = table.setdefault(options.upstream, {})
    reading = next(each.reading for each in SOURCES if each.upstream == options.upstream)
    patterns = FILES.get(options.upstream, ["tf_util.py", "*/tf_util.py"])
    for folder in options.folders:
        sources = list(revisions(folder, patterns))
        if not sources:
            parser.error(f"{folder} holds no file that matches {' or '.join(patterns)}")
        for source in sources:
            for statement in served_statements(source, recognition.served_names(reading)):
                known.setdefault(statement.name, set()).add(statement.digest)
        print(f"{folder}: {len(sources)} files or revisions")
    rows = (
        " ".join([upstream, name, *sorted(each)])
        for upstream, names in table.items()
        for name, each in names.items()
    )
    digests.TABLE.write_text("".join(f"{row}\n" for row in sorted(rows)), encoding="ascii")


if __name__ == "__main__":
    main()
