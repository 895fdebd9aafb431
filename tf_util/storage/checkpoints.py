"""`save_state` and `load_state`: `tf.train.Saver` checkpoints that survive an interrupted save."""

from __future__ import annotations

import os
import time
from typing import Any

from tf_util.core.backend import tf, tf2
from tf_util.core.types import Path, Session
from tf_util.errors import ArgumentError, CallError
from tf_util.graph.sessions import is_session, require_session
from tf_util.storage import checkpoint_files, files, restoring
from tf_util.storage.atomic import staging_folder
from tf_util.storage.savers import Saver, cached_saver, restored_entries

# What `keep_checkpoint_every_n_hours` is unless the caller sets it.
_NEVER_HOURS = 10000.0


def save_state(
    fname: Path,
    *options: Any,
    sess: Session | None = None,
    var_list: Any = None,
    saver: Saver | None = None,
) -> Saver:
    """Saves variables as a `tf.train.Saver` checkpoint, never harming the earlier one.

    If the process is killed or the disk is full, `fname` still holds a whole checkpoint. Any Saver
    restores it, and `tf.train.latest_checkpoint` finds it.

    Args:
        fname: The prefix of the checkpoint's files. Parent folders are created.
        *options: `sess`, `var_list` or `saver` by position, told apart by type.
        sess: The session to read. By default, the default session.
        var_list: The variables, or a dictionary of them by stored name. By default all global
            variables, optimizer state included.
        saver: A Saver to use in place of `var_list`. Its `max_to_keep` applies.

    Returns:
        The Saver used.

    Raises:
        StorageError: The checkpoint cannot be written.

    >>> step = tf.get_variable("step", initializer=7)
    >>> U.initialize()
    >>> _ = U.save_state("run/model")
    >>> U.set_value(step, 0)
    >>> _ = U.load_state("run/model")
    >>> int(U.eval(step))
    7
    """
    prefix = files.as_path(fname)
    if not prefix:
        raise ArgumentError("fname is empty. Pass a checkpoint prefix, such as 'run/model'.")
    sess, var_list, saver = _sort_options("save_state", options, sess, var_list, saver)
    saver = saver or cached_saver(sess.graph, var_list)
    if saver.saver_def.version != tf.train.SaverDef.V2:
        raise ArgumentError("saver writes the V1 format. Build it without write_version.")
    with files.file_errors("save", prefix), staging_folder(os.path.dirname(prefix)) as staging:
        staged = os.path.join(staging, "new")
        with sess.graph.as_default():
            saver.save(sess, staged, write_state=False)
        checkpoint_files.publish(staged, prefix)
        checkpoint_files.record_latest(prefix, dropped=_rotate(saver, prefix))
    return saver


def load_state(
    fname: Path,
    *options: Any,
    sess: Session | None = None,
    var_list: Any = None,
    saver: Saver | None = None,
    trusted: bool = False,
) -> Saver:
    """Restores variables from a checkpoint or a variable file: all of them, or none.

    The variables need not be initialized. Stored values that no variable asks for are ignored.

    Args:
        fname: A checkpoint prefix, a folder (its latest checkpoint is used), or any file that
            `load_variables` reads.
        *options: `sess`, `var_list` or `saver` by position, told apart by type.
        sess: The session to assign in. By default, the default session.
        var_list: The variables, or a dictionary of them by stored name. By default all global
            variables. Pass some of them to load a part of a model.
        saver: A Saver to use in place of `var_list`.
        trusted: As for `load_pickle`, if `fname` is a variable file.

    Returns:
        The Saver for these variables.

    Raises:
        StorageError: Nothing is stored there (also a `FileNotFoundError`), it is damaged, it lacks
            a variable (also a `KeyError`), or a shape or dtype differs.
    """
    sess, var_list, saver = _sort_options("load_state", options, sess, var_list, saver)
    path, is_checkpoint = restoring.locate(files.as_path(fname), prefer_checkpoint=True)
    used = saver or cached_saver(sess.graph, var_list)
    if is_checkpoint:
        restoring.restore_checkpoint(path, used, sess)
    else:
        variables = var_list if saver is None else _variables_of(saver, sess)
        restoring.restore_variable_file(path, variables, sess, trusted)
    return used


def _sort_options(
    caller: str, options: tuple[Any, ...], sess: Any, var_list: Any, saver: Any
) -> tuple[Session, Any, Any]:
    """Assigns positional arguments by type, as the old copies disagree on their order."""
    given = {"sess": sess, "var_list": var_list, "saver": saver}
    for option in options:
        if option is None:
            continue
        is_saver = isinstance(option, tf.train.Saver)
        name = "sess" if is_session(option) else "saver" if is_saver else "var_list"
        if given[name] is not None:
            raise CallError(f"{caller}() got more than one {name}.")
        given[name] = option
    sess, var_list, saver = given.values()
    if var_list is not None and saver is not None:
        raise CallError(f"{caller}() takes var_list or saver, not both: a saver has its own list.")
    if var_list is not None and not isinstance(var_list, dict):
        if isinstance(var_list, (str, tf2.Variable)) or not hasattr(var_list, "__iter__"):
            raise CallError(
                f"{caller}() takes a session, a list of variables or a Saver after the path, "
                f"not {type(var_list).__name__}."
            )
        var_list = list(var_list)
    return require_session(sess, caller), var_list, saver


def _rotate(saver: Saver, prefix: str) -> list[str]:
    """Adds to the saver's list of checkpoints, and returns those that `max_to_keep` pushes out."""
    settings = saver.saver_def
    if not settings.max_to_keep:
        return []
    index = os.path.abspath(prefix + ".index")
    kept = [path for path in saver.last_checkpoints if os.path.abspath(path + ".index") != index]
    kept.append(prefix)
    saver.set_last_checkpoints_with_time(
        [(path, time.time()) for path in kept[-settings.max_to_keep :]]
    )
    # Only the saver knows which ones its hourly rule would spare, so then all are spared.
    spares_some = settings.keep_checkpoint_every_n_hours < _NEVER_HOURS
    return [] if spares_some else kept[: -settings.max_to_keep]


def _variables_of(saver: Saver, sess: Session) -> dict[str, Any]:
    """Returns a saver's variables by the names that it stores them under."""
    graph = sess.graph
    variables = graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
    variables += graph.get_collection(tf.GraphKeys.LOCAL_VARIABLES)
    by_op = {variable.op: variable for variable in variables}
    entries = restored_entries(saver, graph)
    found = {
        entry.name: by_op[entry.variable_op] for entry in entries if entry.variable_op in by_op
    }
    if len(found) != len(entries):
        raise ArgumentError(
            "saver covers more than whole variables, which a variable file cannot hold. "
            "Pass var_list instead."
        )
    return found
