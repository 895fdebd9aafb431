"""The options of a run, which child processes inherit through an environment variable."""

from __future__ import annotations

import json
import os
import sys
from typing import NamedTuple

# boot/sitecustomize.py reads this variable.
_VARIABLE = "TF_UTIL_LEGACY"
_BOOT = os.path.join(os.path.dirname(os.path.abspath(__file__)), "boot")

KERAS_CHOICES = ("auto", "tf")


class Settings(NamedTuple):
    """The real paths of the files to replace, `--no-run-cache` and `--keras`."""

    replace: tuple[str, ...] = ()
    run_cache: bool = True
    keras: str = "auto"


_current = Settings()


def current() -> Settings:
    """Returns the settings of this process, even if the program has cleared its environment."""
    return _current


def load() -> Settings:
    """Makes the exported settings those of this process."""
    global _current
    _current = _exported()
    return _current


def export(new: Settings) -> None:
    """Switches the runner on in every new interpreter. What was chosen before stays chosen."""
    old = _exported()
    merged = Settings(
        replace=tuple(sorted({*old.replace, *new.replace})),
        run_cache=old.run_cache and new.run_cache,
        keras=old.keras if new.keras == "auto" else new.keras,
    )
    os.environ[_VARIABLE] = json.dumps({"prefix": sys.prefix, **merged._asdict()})
    paths = [path for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
    if _BOOT not in paths:
        os.environ["PYTHONPATH"] = os.pathsep.join([_BOOT, *paths])


def _exported() -> Settings:
    fields = json.loads(os.environ.get(_VARIABLE, "{}"))
    fields["replace"] = tuple(fields.get("replace", ()))
    return Settings(**{name: fields[name] for name in Settings._fields if name in fields})
