"""`save_variables` and `load_variables`: one file of arrays by name, as in Baselines."""

from __future__ import annotations

from typing import Iterable

from tf_util.core.backend import tf
from tf_util.core.types import Path, Session, Variable
from tf_util.graph.sessions import require_session
from tf_util.graph.variables import read_values
from tf_util.storage import files, restoring
from tf_util.storage.atomic import atomic_write
from tf_util.storage.savers import cached_saver
from tf_util.storage.variable_formats import encode_variables


def save_variables(
    save_path: Path, variables: Iterable[Variable] | None = None, sess: Session | None = None
) -> None:
    """Saves variables in one file, which `joblib.load` reads as a dictionary of arrays by name.

    The file is replaced in one step, so an interrupted save leaves the earlier one whole.

    Args:
        save_path: The file, named exactly so. Parent folders are created.
        variables: By default all global variables, optimizer state included.
        sess: The session to read. By default, the default session.

    Raises:
        StorageError: The file cannot be written.

    >>> w = tf.get_variable("w", initializer=[1.0, 2.0])
    >>> U.initialize()
    >>> U.save_variables("weights")
    >>> U.load_pickle("weights")
    {'w:0': array([1., 2.], dtype=float32)}
    """
    sess = require_session(sess, "save_variables")
    if variables is None:
        variables = sess.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
    variables = list(variables)
    values = read_values(variables, sess) if variables else []
    parts = encode_variables({variable.name: value for variable, value in zip(variables, values)})
    with atomic_write(save_path) as file:
        for part in parts:
            file.write(part)


def load_variables(
    load_path: Path,
    variables: Iterable[Variable] | None = None,
    sess: Session | None = None,
    trusted: bool = False,
) -> None:
    """Assigns variables from a variable file, a Stable-Baselines zip or a checkpoint: all, or none.

    Values are matched by name, and those that no variable asks for are ignored. The oldest
    Baselines files hold a list, which is matched by position.

    Args:
        load_path: The file, or anything that `load_state` takes. The format is detected.
        variables: By default all global variables; for the formats that hold only a model's
            parameters, untrained variables that they lack are left as they are. Pass some of the
            variables to load a part of a model.
        sess: The session to assign in. By default, the default session.
        trusted: As for `load_pickle`.

    Raises:
        StorageError: Nothing is stored there (also a `FileNotFoundError`), it is damaged or could
            run code, it lacks a variable (also a `KeyError`), or a value does not fit.
    """
    sess = require_session(sess, "load_variables")
    variables = None if variables is None else list(variables)
    path, is_checkpoint = restoring.locate(files.as_path(load_path), prefer_checkpoint=False)
    if not is_checkpoint:
        restoring.restore_variable_file(path, variables, sess, trusted)
    elif variables is None or variables:
        restoring.restore_checkpoint(path, cached_saver(sess.graph, variables), sess)
