"""Starts a run from its flags, and ends it with one line and an exit status if it cannot go on."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import TYPE_CHECKING, Iterator

from absl import logging

from tf_util.experiments.console import RunError, load_tensorflow, one_line_errors
from tf_util.experiments.environments import Task
from tf_util.experiments.flags import FLAGS, logdir, saved_flags
from tf_util.experiments.run_folder import RunFolder
from tf_util.experiments.video import check_drawing

if TYPE_CHECKING:
    from tf_util.experiments.run import Run


@contextlib.contextmanager
def start_run(name: str) -> Iterator[Run]:
    """Checks the flags of `define_run_flags`, makes the `Task`, and yields the `Run`.

    Inside it a `RunError`, `OSError` or `MemoryError` ends the program, and every MPI rank, with
    one line and status 1. With `--pdb_post_mortem` the error is raised instead.

    Args:
        name: The script's name. It begins the default `--logdir`, and a script resumes only runs
            of the same name.
    """
    with one_line_errors(), contextlib.ExitStack() as stack:
        logging.debug("Flags: %s", saved_flags())
        folder = RunFolder(logdir(name), name)
        _check_paths(folder)
        task = Task(
            FLAGS.env,
            FLAGS.env_api,
            FLAGS.env_kwargs,
            FLAGS.env_wrapper,
            FLAGS.images,
            FLAGS.fallback_time_limit,
        )
        stack.callback(task.close)
        if FLAGS.video or FLAGS.render:
            check_drawing(task, bool(FLAGS.video), FLAGS.render)
        # oneDNN halves the time of large convolutions, but takes longer to set a small op up
        # than to run it. TensorFlow's own default depends on the processor.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", str(int(task.observations.has_large_images)))
        load_tensorflow()
        from tf_util.experiments.run import Run  # Imports TensorFlow, which is now quiet.

        yield stack.enter_context(contextlib.closing(Run(task, folder)))


def _check_paths(folder: RunFolder) -> None:
    """Finds now what would otherwise fail after all the training."""
    if FLAGS.eval_only and not folder.checkpoint.exists():
        raise RunError(f"--eval_only found no checkpoint in {folder.path}; check --logdir")
    if FLAGS.video:
        _require_writable(Path(FLAGS.video).expanduser().resolve(), f"--video={FLAGS.video}")
    if not FLAGS.export:
        return
    export, run = Path(FLAGS.export).expanduser().resolve(), folder.path.resolve()
    if export in (run, *run.parents):
        raise RunError(f"--export={export} would replace the run; give it a folder of its own")
    video = Path(FLAGS.video).expanduser().resolve()
    if FLAGS.video and export in (video, *video.parents):
        raise RunError(f"--export={export} would hold --video; give it a folder of its own")
    if export.exists() and not (export / "saved_model.pb").exists():  # noqa: SIM102
        if export.is_file() or any(export.iterdir()):
            raise RunError(f"--export={export} exists and is not a SavedModel; choose a new folder")
    _require_writable(export.parent, f"--export={export}")


def _require_writable(folder: Path, flag: str) -> None:
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise RunError(f"cannot write {flag}, as {nearest} is not a writable folder")
