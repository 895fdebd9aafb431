"""Prints the findings of `tf-util check`, for people or as JSON."""

from __future__ import annotations

import collections
import contextlib
import json
import sys
from typing import Iterator, Sequence

from tf_util.legacy.check import findings

JSON_VERSION = 1


def print_report(path: str, as_json: bool) -> int:
    """Prints the report on `path`, and returns 1 if it holds a blocker, or else 0."""
    with contextlib.redirect_stdout(sys.stderr):  # Some libraries greet as they load.
        file_count, found = findings.read(path)
    blockers = sum(finding.blocker for finding in found)
    if as_json:
        listed = [finding._asdict() for finding in found]
        report = {"version": JSON_VERSION, "files": file_count, "blockers": blockers}
        text = json.dumps({**report, "findings": listed}, indent=1)
    else:
        counts = collections.Counter(finding.kind for finding in found)
        totals = ", ".join(f"{counts[kind]} {kind}" for kind in findings.KINDS)
        text = "\n".join([*_lines(found), f"Files: {file_count} ({totals}). Blockers: {blockers}."])
    # A file's name need not be valid in the terminal's encoding.
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
    return int(blockers > 0)


def _lines(found: Sequence[findings.Finding]) -> Iterator[str]:
    """Yields what needs the reader's attention last, where a terminal shows it."""
    for each in sorted(found, key=lambda each: (each.blocker, each.kind != findings.SUPPLIED)):
        kind = f"{each.kind} (blocker)" if each.blocker else each.kind
        detail = each.message if each.name in each.message else f"{each.name}. {each.message}"
        yield f"{each.file}:{each.line}: {kind}: {detail}"
