"""Starts an example, and ends it with one line and an exit status if it cannot go on."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
from pathlib import Path
from typing import Callable, Iterator, Sequence

import numpy as np

import tf_util as U
from harness.backend import load_tensorflow, silence, tf
from harness.environments import Task
from harness.errors import RunError
from harness.flags import Config, Flags
from harness.run import Run, Stopped
from harness.run_folder import RunFolder

_SIGNAL_STATUS = 128


def launch(
    main: Callable[[Run], None],
    flags: Flags,
    check: Callable[[Config, Task], None],
    arguments: Sequence[str],
) -> int:
    """Calls `main` in a new graph and a seeded session, and returns the exit status.

    Args:
        main: Builds the agent and trains it.
        flags: The example's flags.
        check: Raises `RunError` if the example cannot run with these flags, this environment or
            this number of processes. It is called before anything is written.
        arguments: The command line, without the program's name.
    """
    with _one_line_errors():
        config = flags.parse(arguments)
        task = Task(config.env, config.env_api, config.fallback_time_limit)
        folder = RunFolder(config.logdir, flags.example)
        _check_paths(config, folder)
        load_tensorflow()
        check(config, task)

        def work(rank: int, _: int) -> int:
            # A failing rank aborts the whole job, so it must have printed its line by then.
            with _one_line_errors(), contextlib.ExitStack() as stack:
                if rank == 0 and not config.eval_only:
                    stack.enter_context(folder.locked())
                    _refuse_to_overwrite(config, folder)
                stack.enter_context(tf.Graph().as_default())
                with silence():
                    stack.enter_context(U.make_session(config.seed))
                return _run(main, Run(config, task, folder))

        return U.init_processes(U.process_rank(), U.process_count(), work)


def _run(main: Callable[[Run], None], run: Run) -> int:
    try:
        main(run)
    except Stopped as stopped:
        # A rank that left before rank 0 had saved would take the job down with it.
        U.all_gather(np.zeros(1))
        if U.process_rank() == 0:
            hint = f"continue with --resume --logdir={run.config.logdir}"
            print(f"Stopped and saved at step {run.steps:,}; {hint}", file=sys.stderr)
        return _SIGNAL_STATUS + stopped.args[0]
    return 0


def _check_paths(config: Config, folder: RunFolder) -> None:
    """Finds now what would otherwise fail after all the training."""
    if config.eval_only and not folder.checkpoint.exists():
        raise RunError(f"--eval_only found no checkpoint in {folder.path}; check --logdir")
    if not config.export:
        return
    export, logdir = Path(config.export).expanduser().resolve(), folder.path.resolve()
    if export in (logdir, *logdir.parents):
        raise RunError(f"--export={export} would replace the run; give it a folder of its own")
    if export.exists() and not (export / "saved_model.pb").exists():  # noqa: SIM102
        if export.is_file() or any(export.iterdir()):
            raise RunError(f"--export={export} exists and is not a SavedModel; choose a new folder")
    parent = next(path for path in export.parents if path.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise RunError(f"cannot write --export={export}, as {parent} is not a writable folder")


def _refuse_to_overwrite(config: Config, folder: RunFolder) -> None:
    if folder.holds_run() and not config.resume:
        raise RunError(
            f"{folder.path} already holds a run; add --resume or choose another --logdir"
        )


@contextlib.contextmanager
def _one_line_errors() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print("Interrupted; the last checkpoint, if any, is whole", file=sys.stderr)
        sys.exit(_SIGNAL_STATUS + signal.SIGINT)
    except (RunError, OSError, MemoryError) as error:
        print("error:", *str(error).split(), file=sys.stderr)
        sys.exit(1)
