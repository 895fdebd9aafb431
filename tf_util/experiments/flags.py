"""absl flags for a run. One that is given beats the run's saved value, a preset and the default."""

from __future__ import annotations

import fnmatch
import json
import math
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Sequence

from absl import flags

from tf_util.experiments.console import RunError, one_line_errors
from tf_util.experiments.run_folder import RunFolder

# The flags defined here belong to the script that asks for them, so its `--help` lists them.
flags.disclaim_key_flags()
FLAGS = flags.FLAGS

# These say what to do this time, so a run does not keep them.
_NOT_SAVED = ("logdir", "resume", "eval_only", "export", "video", "render", "video_episodes")
# These leave the algorithm as it is, so `--resume` may change them.
_ADJUSTABLE = ("total_steps", "eval_episodes", "checkpoint_every", "log_every", "xla")
_HELP = {"-h", "-?", "--help", "--helpshort", "--helpfull"}

# One flag: its value follows `=` or a space, and runs to a comment, the next flag or the line end.
_FLAG = re.compile(
    r"""(?P<name>--?[A-Za-z]\w*)
        (?:(?:\s*=|\s+(?![\s#\\]|--))\s*?(?P<value>"[^"]*"|'[^']*'|\S.*?|))??
        (?:\s+(?=--[A-Za-z])|(?:\s+\#.*|\s+\\)?$)""",
    re.VERBOSE,
)


def define_run_flags(total_steps: int, checkpoint_every: int, log_every: int) -> None:
    """Defines the flags that `start_run` reads. The arguments are the defaults of three of them."""
    flags.DEFINE_string("env", "CartPole-v1", "Environment: Name-v0, or module:Name-v0.")
    flags.DEFINE_enum(
        "env_api",
        "auto",
        ["auto", "gymnasium", "gym", "envpool"],
        "Where the environment comes from; auto tries Gymnasium, then gym.",
    )
    flags.DEFINE(
        _JsonObjectParser(), "env_kwargs", "{}", "Its arguments, as JSON.", serializer=_Serializer()
    )
    flags.DEFINE_multi_string("env_wrapper", [], "A wrapper around it, as module:Class")
    flags.DEFINE_bool(
        "images", True, "Treat images as images; --noimages makes them plain vectors."
    )
    flags.DEFINE_integer("fallback_time_limit", 1000, "Episode limit if it has none.", 1)
    flags.DEFINE_integer("seed", 0, "Seed of the weights, noise and episodes.", 0, 2**31 - 1)
    flags.DEFINE_integer("total_steps", total_steps, "Environment steps to train for.", 1)
    flags.DEFINE_integer("checkpoint_every", checkpoint_every, "Steps between checkpoints.", 1)
    flags.DEFINE_integer("log_every", log_every, "Steps between the slower logs.", 1)
    flags.DEFINE_integer("eval_episodes", 100, "Greedy episodes in the final evaluation.", 1)
    flags.DEFINE_string("logdir", "", "Folder of the run; runs/SCRIPT-ENV-SEED if empty.")
    flags.DEFINE_bool(
        "resume", False, "Continue the run in --logdir, or start it if there is none."
    )
    flags.DEFINE_bool("eval_only", False, "Evaluate the checkpoint in --logdir and do not train.")
    flags.DEFINE_string("export", "", "Folder in which to write the greedy policy as a SavedModel.")
    flags.DEFINE_string("video", "", "Folder in which to record greedy episodes as MP4 files.")
    flags.DEFINE_bool("render", False, "Show greedy episodes in a window at the end.")
    flags.DEFINE_integer("video_episodes", 3, "Episodes for --video and --render.", 1)


def define_sizes(name: str, default: Sequence[int], help: str) -> None:
    """Defines a flag that holds positive integers with commas between them, or nothing."""
    flags.DEFINE(_SizesParser(), name, list(default), help, serializer=_Serializer())


def flags_parser(
    name: str, presets: Mapping[str, str] | None = None
) -> Callable[[Sequence[str]], list[str]]:
    """Returns a `flags_parser` for `absl.app.run`, which adds flag files, presets and resuming.

    Args:
        name: The script's name, as given to `start_run`.
        presets: Flags, written as in a shell, by environment. A key is an id without its version,
            and may hold `*`. The first that matches `--env` replaces the defaults.
    """

    def parse(argv: Sequence[str]) -> list[str]:
        with one_line_errors():
            _parse([argv[0], *_expand_flag_files(argv[1:])], presets or {})
            folder = RunFolder(logdir(name), name)
            if (FLAGS.resume or FLAGS.eval_only) and folder.holds_run():
                _adopt_saved(folder)
            else:
                _adopt_preset(presets or {})
            for flag in _script_flags():
                # absl's bounds let NaN through.
                if isinstance(flag.value, float) and not math.isfinite(flag.value):
                    raise RunError(f"--{flag.name}={flag.value} must be a finite number")
        return [argv[0]]

    return parse


def logdir(name: str) -> Path:
    """Returns the folder that `--logdir` names, or the default one."""
    default = re.sub(r"[^\w.-]", "_", f"{name}-{FLAGS.env}-{FLAGS.seed}")
    return Path(FLAGS.logdir or f"runs/{default}").expanduser()


def saved_flags() -> dict[str, Any]:
    """Returns the values of the flags that describe a run."""
    return {flag.name: flag.value for flag in _script_flags() if flag.name not in _NOT_SAVED}


def as_text(value: Any) -> str:
    """Returns a flag's value as it is written on a command line."""
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def read_flag_file(path: str | os.PathLike[str]) -> list[str]:
    """Returns the arguments in a flag file, which may include others with `--flagfile`.

    Unlike absl's own reader it takes UTF-8 or UTF-16 in any locale, several flags on a line,
    quotes, and comments after a flag.

    Raises:
        RunError: The file cannot be read, or has a line that is no flag or comment.
    """
    return list(_expand_flag_files(["--flagfile", os.fspath(path)]))


def _script_flags() -> list[Any]:
    script = FLAGS.find_module_defining_flag("env")
    found = {flag.name: flag for flag in FLAGS.get_key_flags_for_module(script or "")}
    return [found[name] for name in sorted(found)]


def _parse(argv: list[str], presets: Mapping[str, str]) -> None:
    try:
        stray = FLAGS(["--help" if word == "-h" else word for word in argv])[1:]
    except flags.Error as error:
        raise RunError(f"{error} (see --help)") from error
    except SystemExit:
        if not _HELP.intersection(argv):
            raise
        if presets:
            print("\nPresets, which replace those defaults:")
        for env, preset in presets.items():
            print(flags.text_wrap(f"{env}: {' '.join(preset.split())}", None, "    ", "  "))
        sys.exit(0)
    if stray:
        raise RunError(f"unexpected argument {stray[0]!r}; write flags as --name=value")


def _adopt_preset(presets: Mapping[str, str]) -> None:
    env = re.sub(r"-v\d+$", "", FLAGS.env)
    preset = next((text for key, text in presets.items() if fnmatch.fnmatchcase(env, key)), "")
    given = {flag.name for flag in _script_flags() if flag.present}
    words = [(word, word.lstrip("-").partition("=")[0]) for word in shlex.split(preset)]
    FLAGS(
        ["", *(word for word, name in words if given.isdisjoint([name, re.sub("^no", "", name)]))]
    )


def _adopt_saved(folder: RunFolder) -> None:
    for name, saved in folder.read_flags().items():
        try:
            flag = FLAGS[name]
            if not flag.present and saved is not None:
                flag.parse(saved)
                FLAGS.validate_all_flags()
        except (flags.Error, KeyError, TypeError) as error:
            raise RunError(f"{folder.manifest} has a bad flag: {name}={saved!r}") from error
        if flag.value != saved and name not in _ADJUSTABLE:
            has, given = (shlex.quote(as_text(value)) for value in (saved, flag.value))
            raise RunError(
                f"the run in {folder.path} has --{name}={has}, not {given}; "
                "leave that flag out, or choose another --logdir"
            )


def _expand_flag_files(arguments: Sequence[str], parents: tuple[Path, ...] = ()) -> Iterator[str]:
    remaining = iter(arguments)
    for argument in remaining:
        name, equals, value = argument.partition("=")
        if name not in ("--flagfile", "-flagfile"):
            yield argument
            continue
        path = Path(value if equals else next(remaining, "")).expanduser().resolve()
        if path in parents:
            raise RunError(f"the flag file {path} includes itself; remove that --flagfile line")
        yield from _expand_flag_files(list(_read_lines(path)), (*parents, path))


def _read_lines(path: Path) -> Iterator[str]:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise RunError(f"cannot read the flag file {path}: {error.strerror}") from error
    text = data.decode(json.detect_encoding(data), errors="replace")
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


class _SizesParser(flags.ArgumentParser):
    def parse(self, argument: Any) -> list[int]:
        parts = argument.split(",") if isinstance(argument, str) else argument
        if argument and not all(re.fullmatch(r"\s*[1-9]\d*\s*", str(part)) for part in parts):
            raise ValueError("must be positive integers with commas between them, such as 64,64")
        return [int(part) for part in parts] if argument else []


class _JsonObjectParser(flags.ArgumentParser):
    def parse(self, argument: Any) -> dict[str, Any]:
        advice = """must be a JSON object, such as '{"is_slippery": false}'"""
        try:
            value = json.loads(argument or "{}") if isinstance(argument, str) else argument
        except ValueError as error:
            raise ValueError(f"{advice}: {error}") from error
        if not isinstance(value, dict):
            raise ValueError(advice)
        return value


class _Serializer(flags.ArgumentSerializer):
    def serialize(self, value: Any) -> str:
        return as_text(value)
