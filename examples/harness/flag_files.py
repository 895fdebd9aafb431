"""Reads `--flagfile` as editors save it and people type it, which absl's own reader does not."""

from __future__ import annotations

import codecs
import os
import re
from pathlib import Path
from typing import Iterator, Sequence

from harness.errors import RunError

# One flag: its value follows `=` or a space, and runs to a comment, the next flag or the line end.
_FLAG = re.compile(
    r"""(?P<name>--?[A-Za-z]\w*)
        (?:(?:\s*=|\s+(?![\s#\\]|--))\s*?(?P<value>"[^"]*"|'[^']*'|\S.*?|))??
        (?:\s+(?=--[A-Za-z])|(?:\s+\#.*|\s+\\)?$)""",
    re.VERBOSE,
)


def expand_flag_files(arguments: Sequence[str], parents: tuple[Path, ...] = ()) -> Iterator[str]:
    """Yields the arguments, with each `--flagfile` replaced by the flags in that file."""
    remaining = iter(arguments)
    for argument in remaining:
        name, equals, value = argument.partition("=")
        if name not in ("--flagfile", "-flagfile"):
            yield argument
            continue
        path = Path(value if equals else next(remaining, "")).expanduser().resolve()
        if path in parents:
            raise RunError(f"the flag file {path} includes itself; remove that --flagfile line")
        yield from expand_flag_files(list(_read_flags(path)), (*parents, path))


def _read_flags(path: Path) -> Iterator[str]:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise RunError(f"cannot read the flag file {path}: {error.strerror}") from error
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")
    for number, line in enumerate(text.splitlines(), 1):
        rest = line.strip()
        while rest and not rest.startswith(("#", "//")):
            flag = _FLAG.match(rest)
            if flag is None:
                raise RunError(f"{path}, line {number}: expected --name=value, found {rest[:60]!r}")
            name, value = flag["name"], flag["value"]
            if "\N{REPLACEMENT CHARACTER}" in (value or ""):
                raise RunError(f"{path}, line {number}: unknown encoding; save the file as UTF-8")
            # As if it came from the command line, so that a path works in any locale.
            yield os.fsdecode((name if value is None else f"{name}={_unquote(value)}").encode())
            rest = rest[flag.end() :]


def _unquote(value: str) -> str:
    return value[1:-1] if re.fullmatch(r"""(["']).*\1""", value) else value
