"""The `tf-util` command. Each subcommand imports what it needs, so that `run` starts quickly."""

from __future__ import annotations

import argparse
import os
import sys
from typing import Sequence

import tf_util
from tf_util.legacy import activation, settings, table
from tf_util.legacy.errors import LegacyError

_RUN_USAGE = "tf-util run [OPTION]... (SCRIPT | NOTEBOOK | -m MODULE) [ARG ...]"
_RUN_OPTIONS_WITH_VALUE = ("--replace", "--keras")


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command line, and returns the exit status."""
    ours, program = _split_at_program(list(sys.argv[1:] if argv is None else argv))
    options = _parser().parse_args(ours, argparse.Namespace(program=program))
    try:
        return int(options.action(options))
    except LegacyError as error:
        print(f"tf-util: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _run(options: argparse.Namespace) -> int:
    if options.program in ([], ["-m"]):
        options.parser.error("give a script, a notebook, or -m and a module")
    return activation.launch(options.program, options.replace, options.run_cache, options.keras)


def _check(options: argparse.Namespace) -> int:
    from tf_util.legacy.check import report

    return report.print_report(options.path, options.json, options.verbose)


def _install(options: argparse.Namespace) -> int:
    from tf_util.legacy import install
    from tf_util.legacy.check import findings

    if not (options.path or options.all or options.part or options.kernel):
        options.parser.error("give a PATH, --all, --part or --kernel")
    parts = table.parts()
    names = {*options.part, *(parts if options.all else ())}
    if options.kernel:
        names.add("kernel")
    others: list[str] = []
    if options.path:
        needed, others = findings.requirements(options.path)
        names.update(needed)
    chosen = [
        part
        for name, part in parts.items()
        if name in names or (part.essential and not part.is_installed())
    ]
    status = install.install(chosen, options.dry_run)
    if options.kernel and not status:
        install.install_kernel(options.dry_run)
    if not chosen:
        print("It needs none of the parts that tf-util installs.")
    if others:
        print(f"It also imports {', '.join(others)}, which tf-util does not install.")
    return status


def _inspect(options: argparse.Namespace) -> int:
    from tf_util.storage import inspection

    return inspection.print_report(options.file, options.json)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tf-util", description="Checks, equips and runs unedited TensorFlow 1.x programs."
    )
    parser.add_argument("--version", action="version", version=f"tf-util {tf_util.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    check = commands.add_parser(
        "check",
        help="say what would stop a program, without running it",
        description="Says what would stop a program under the runner, and what to type next. "
        "Exits with 1 if something blocks it.",
    )
    check.add_argument(
        "path", metavar="PATH", help="a script or a notebook, with what it imports, or a folder"
    )
    check.add_argument("--verbose", action="store_true", help="list every finding by file and line")
    check.add_argument("--json", action="store_true", help="print every finding as JSON")
    check.set_defaults(action=_check)

    install = commands.add_parser(
        "install",
        help="install simulators and old releases",
        description="Installs the parts that a program needs into this environment. It asks "
        "nothing, and never changes TensorFlow or NumPy. Exits with 1 if a part fails.",
    )
    install.add_argument("path", metavar="PATH", nargs="?", help="a script, notebook or folder")
    install.add_argument("--all", action="store_true", help="install every part")
    install.add_argument(
        "--part",
        action="append",
        default=[],
        choices=list(table.parts()),
        help="install this part; may be repeated",
    )
    install.add_argument(
        "--kernel", action="store_true", help="add a Jupyter kernel that has the runner on"
    )
    install.add_argument("--dry-run", action="store_true", help="only say what would be installed")
    install.set_defaults(action=_install, parser=install)

    run = commands.add_parser(
        "run",
        usage=_RUN_USAGE,
        help="run a program as python does",
        description="Runs a script, a notebook or a module as python does, except that it sees "
        "TensorFlow 1.x and the other libraries of its day. Words after it are its own.",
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
    run.set_defaults(action=_run, parser=run)

    inspect = commands.add_parser(
        "inspect",
        help="list the weights in a saved file, running none of its code",
        description="Lists the weights in a checkpoint, a variable file or a saved agent, and runs "
        "none of its code. Exits with 2 if it holds no weights.",
    )
    inspect.add_argument("file", metavar="FILE", help="a file, or a checkpoint's folder or prefix")
    inspect.add_argument("--json", action="store_true", help="print the report as JSON")
    inspect.set_defaults(action=_inspect)
    return parser


def _split_at_program(words: list[str]) -> tuple[list[str], list[str]]:
    """Separates our options from the program's command line, which argparse must not touch."""
    if words[:1] != ["run"]:
        return words, []
    index = 1
    while index < len(words) and words[index].startswith("-"):
        if words[index] == "--":
            return words[:index], words[index + 1 :]
        if words[index] == "-" or words[index].startswith(("-m", "-c")):
            break
        index += 2 if words[index] in _RUN_OPTIONS_WITH_VALUE else 1
    return words[:index], words[index:]
