"""The `tf-util` command."""

from __future__ import annotations

import argparse
import sys
from typing import Sequence

import tf_util
from tf_util.legacy import activation, settings
from tf_util.legacy.errors import LegacyError

_RUN_USAGE = "tf-util run [OPTION]... (SCRIPT | -m MODULE) [ARG ...]"


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command line, and returns the exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    parser, run_parser = _parsers()
    ours, program = _split_at_program(words)
    options = parser.parse_args(ours)
    try:
        if options.command == "check":
            from tf_util.legacy.check import report

            return report.print_report(options.path, options.json)
        if program in ([], ["-m"]):
            run_parser.error("give a script, or -m and a module")
        return activation.launch(program, options.replace, options.run_cache, options.keras)
    except LegacyError as error:
        print(f"tf-util: {error}", file=sys.stderr)
        return 2


def _parsers() -> tuple[argparse.ArgumentParser, argparse.ArgumentParser]:
    parser = argparse.ArgumentParser(
        prog="tf-util", description="Runs and checks unedited TensorFlow 1.x programs."
    )
    parser.add_argument("--version", action="version", version=f"tf-util {tf_util.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser(
        "run",
        usage=_RUN_USAGE,
        help="run a program as python does",
        description="Runs a script or a module as python does, except that it sees TensorFlow 1.x, "
        "the old gym API and the old NumPy names. Words after it are its own.",
        allow_abbrev=False,
    )
    run.add_argument(
        "--replace",
        action="append",
        default=[],
        metavar="MODULE",
        help="serve tf_util in place of this old copy, given by dotted name or by path",
    )
    run.add_argument(
        "--no-run-cache",
        dest="run_cache",
        action="store_false",
        help="leave Session.run as it is, without prepared calls",
    )
    run.add_argument(
        "--keras",
        choices=settings.KERAS_CHOICES,
        default="auto",
        help="what `import keras` gives: auto is Keras 2.2.4 once installed, tf is always tf-keras",
    )
    check = commands.add_parser(
        "check",
        help="list what a code base needs, without running it",
        description="Lists, by file and line, what the runner supplies and what it cannot. "
        "Exits with 1 if something blocks the program.",
    )
    check.add_argument("path", metavar="PATH", help="a Python file, or a folder of them")
    check.add_argument("--json", action="store_true", help="print the report as JSON")
    return parser, run


def _split_at_program(words: list[str]) -> tuple[list[str], list[str]]:
    """Parts our options from the program's command line, which argparse must not touch."""
    if words[:1] != ["run"]:
        return words, []
    index = 1
    while index < len(words) and words[index].startswith("-"):
        if words[index] == "--":
            return words[:index], words[index + 1 :]
        if words[index] == "-" or words[index].startswith(("-m", "-c")):
            break
        index += 2 if words[index] in ("--replace", "--keras") else 1
    return words[:index], words[index:]
