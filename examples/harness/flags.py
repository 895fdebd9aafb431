"""Command-line flags. One that is given beats the run's saved value, a preset and the default."""

from __future__ import annotations

import re
import sys
from pathlib import Path
from types import SimpleNamespace as Config
from typing import Any, Mapping, Sequence

from absl import flags

from harness.errors import RunError
from harness.flag_files import expand_flag_files
from harness.run_folder import RunFolder

__all__ = ["Config", "Flags"]

# These say what to do this time, so a run does not keep them.
_NOT_SAVED = ("logdir", "resume", "eval_only", "export")
# These have no effect on the weights at a given step, so `--resume` may change them.
_ADJUSTABLE = ("total_steps", "eval_episodes", "checkpoint_every", "log_every")
_HELP = {"-h", "--help", "--helpshort", "--helpfull"}


class Flags:
    """The absl flags of one example: those that every example has, and those that it adds."""

    def __init__(self, example: str, summary: str, presets: Mapping[str, str]) -> None:
        self.example = example
        self._summary = summary
        self._presets = presets
        self._values = flags.FlagValues()
        self._values.set_gnu_getopt()
        self._text("env", "CartPole-v1", "Id of the environment. It also chooses the preset.")
        flags.DEFINE_enum(
            "env_api",
            "auto",
            ["auto", "gymnasium", "gym"],
            "Where the environment comes from; auto tries Gymnasium, then gym.",
            self._values,
        )
        self.integer("seed", 0, "Seed of the weights, the noise and the episodes.", 0, 2**31 - 1)
        self.integer("eval_episodes", 100, "Greedy episodes in the final evaluation.", 1)
        self.integer("fallback_time_limit", 1000, "Episode limit if the environment has none.", 1)
        self._text("logdir", "", f"Folder of the run; runs/{example}-ENV-SEED if empty.")
        self._text("export", "", "Folder in which to write the greedy policy as a SavedModel.")
        self.boolean("resume", False, "Continue the run in --logdir, or start it if there is none.")
        self.boolean("eval_only", False, "Evaluate the checkpoint in --logdir and do not train.")

    def integer(self, name: str, default: int, help: str, low: int, high: int = 2**62) -> None:
        """Defines an integer flag in `[low, high]`."""
        flags.DEFINE_integer(name, default, help, flag_values=self._values)
        self._require_range(name, low, high, bounded=high < 2**62)

    def real(self, name: str, default: float, help: str, low: float, high: float = 1e30) -> None:
        """Defines a floating-point flag in `[low, high]`."""
        flags.DEFINE_float(name, default, help, flag_values=self._values)
        self._require_range(name, low, high, bounded=high < 1e30)

    def boolean(self, name: str, default: bool, help: str) -> None:
        """Defines `--name` and `--noname`."""
        flags.DEFINE_boolean(name, default, help, self._values)

    def sizes(self, name: str, default: list[int], help: str) -> None:
        """Defines a flag that holds positive integers with commas between them, or nothing."""
        flags.DEFINE(_SizesParser(), name, default, help, self._values, flags.ListSerializer(","))

    def parse(self, arguments: Sequence[str]) -> Config:
        """Returns the value of every flag. For `--help` it prints them all and exits."""
        arguments = list(expand_flag_files(arguments))
        if _HELP.intersection(arguments):
            print(self._help())
            sys.exit(0)
        given = self._read(arguments)
        env, seed = self._values.env, self._values.seed
        preset = self._read(self._presets.get(re.sub(r"-v\d+$", "", env), "").split())
        config = Config(
            **{**{name: flag.default for name, flag in self._flags()}, **preset, **given}
        )
        folder_name = re.sub(r"[^\w.-]", "_", f"{self.example}-{env}-{seed}")
        config.logdir = Path(config.logdir or f"runs/{folder_name}").expanduser()
        if config.resume or config.eval_only:
            self._adopt_saved(config, given)
        return config

    @staticmethod
    def to_save(config: Config) -> dict[str, Any]:
        """Returns the flags that describe a run."""
        return {name: value for name, value in vars(config).items() if name not in _NOT_SAVED}

    def _read(self, arguments: Sequence[str]) -> dict[str, Any]:
        """Returns the values of the flags that `arguments` name."""
        self._values.unparse_flags()
        try:
            stray = self._values([self.example, *arguments])[1:]
        except flags.Error as error:
            raise RunError(f"{error} (see --help)") from error
        if stray:
            raise RunError(f"unexpected argument {stray[0]!r}; write flags as --name=value")
        return {name: flag.value for name, flag in self._flags() if flag.present}

    def _adopt_saved(self, config: Config, given: Mapping[str, Any]) -> None:
        folder = RunFolder(config.logdir, self.example)
        for name, saved in folder.read_flags().items():
            try:
                self._values[name].parse(saved)
                self._values.validate_all_flags()
            except (flags.Error, KeyError, TypeError) as error:
                raise RunError(f"{folder.manifest} has a bad flag: {name}={saved!r}") from error
            if name not in given:
                setattr(config, name, self._values[name].value)
            elif given[name] != saved and name not in _ADJUSTABLE:
                raise RunError(
                    f"the run in {folder.path} has --{name}={saved}, not {given[name]}; "
                    "leave that flag out, or choose another --logdir"
                )

    def _flags(self) -> list[tuple[str, Any]]:
        return [(name, self._values[name]) for name in sorted(self._values)]

    def _text(self, name: str, default: str, help: str) -> None:
        flags.DEFINE_string(name, default, help, self._values)

    def _require_range(self, name: str, low: float, high: float, bounded: bool) -> None:
        # absl's own bounds let NaN through, and `--help` would not show them.
        allowed = f"from {low} to {high}" if bounded else f"at least {low}"
        self._values[name].help += f" ({allowed})"
        flags.register_validator(
            name, lambda value: low <= value <= high, f"must be {allowed}", self._values
        )

    def _help(self) -> str:
        lines = [self._summary, "Flags:", "  --flagfile=FILE\n      Read more flags from a file."]
        for name, flag in self._flags():
            lines.append(f"  --{name}={_as_text(flag.default)}\n      {flag.help}")
        lines.append("\nPresets, which replace those defaults:")
        lines += [f"  {env}: {preset}" for env, preset in self._presets.items()]
        return "\n".join(lines)


class _SizesParser(flags.ArgumentParser):
    def parse(self, argument: Any) -> list[int]:
        parts = argument.split(",") if isinstance(argument, str) else argument
        if argument and not all(re.fullmatch(r"\s*[1-9]\d*\s*", str(part)) for part in parts):
            raise ValueError("must be positive integers with commas between them, such as 64,64")
        return [int(part) for part in parts] if argument else []


def _as_text(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
