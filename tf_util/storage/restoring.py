"""Loading variables from any format, with every check made before the first assignment."""

from __future__ import annotations

from typing import Any, Iterable, Mapping

import numpy as np

from tf_util.core.backend import tf
from tf_util.core.types import Session, Variable
from tf_util.graph.variables import assign_values
from tf_util.storage import files
from tf_util.storage.checkpoint_files import find_checkpoint, readable_prefix
from tf_util.storage.errors import MismatchError, MissingVariableError, PathNotFoundError
from tf_util.storage.savers import Saver, restored_entries
from tf_util.storage.variable_formats import StoredVariables, read_variables

_MAX_LISTED = 20


def locate(path: str, prefer_checkpoint: bool) -> tuple[str, bool]:
    """Returns the checkpoint prefix or variable file that a path means, and if it is the former."""
    prefix = find_checkpoint(path)
    if prefix is not None and (prefer_checkpoint or prefix != path or not files.is_file(path)):
        return prefix, True
    # Stable-Baselines adds an extension to a path that has none.
    for extension in ("", ".zip", ".pkl") if path else ():
        if files.is_file(path + extension):
            return path + extension, False
    raise PathNotFoundError(f"No checkpoint or variable file was found at {path!r}.")


def restore_checkpoint(prefix: str, saver: Saver, sess: Session) -> None:
    """Restores what the saver covers, once every name, shape, dtype and checksum has passed."""
    entries = restored_entries(saver, sess.graph)
    with readable_prefix(prefix) as readable:
        with files.parsing(prefix, "a checkpoint"):
            reader = tf.train.NewCheckpointReader(readable)
            shapes, dtypes = reader.get_variable_to_shape_map(), reader.get_variable_to_dtype_map()
        unfit = [
            describe_misfit(name, dtypes[name].name, shapes[name], dtype.name, shape)
            for name, dtype, shape, _ in entries
            if name in shapes
            and (dtypes[name] != dtype or not shape.is_compatible_with(shapes[name]))
        ]
        refuse_mismatch(
            prefix, [entry.name for entry in entries if entry.name not in shapes], unfit
        )
        with files.parsing(prefix, "a checkpoint"):
            for name in {entry.name for entry in entries if entry.dtype != tf.variant}:
                reader.get_tensor(name)  # Reading verifies the checksum.
        with files.file_errors("restore", prefix), sess.graph.as_default():
            saver.restore(sess, readable)


def restore_variable_file(path: str, variables: Any, sess: Session, trusted: bool) -> None:
    """Assigns from a variable file to a list or dictionary of variables; None means all."""
    stored = read_variables(path, trusted)
    if variables is None:
        variables = _default_variables(stored, sess)
    if isinstance(variables, Mapping):
        names, variables = list(variables), list(variables.values())
    else:
        variables = list(variables)
        names = [variable.name for variable in variables]
    if isinstance(stored.values, dict):
        found = stored.values
        values = [found.get(name, found.get(_other_spelling(name))) for name in names]
    elif len(stored.values) == len(variables):
        values = list(stored.values)
    else:
        raise MismatchError(
            f"{path!r} holds {len(stored.values)} arrays without names, which cannot be paired "
            f"with {len(variables)} variables. Pass the variables that were saved, in their order."
        )
    assign_checked(path, names, variables, values, sess)


def assign_checked(
    source: str, names: list[str], variables: list[Variable], values: list[Any], sess: Session
) -> None:
    """Assigns all the values, or none if any is missing (None) or does not fit its variable."""
    missing, unfit, converted = [], [], []
    for name, variable, value in zip(names, variables, values):
        if value is None:
            missing.append(name)
            continue
        dtype = variable.dtype.base_dtype
        converted.append(_convert(value, dtype))
        if converted[-1] is None or not variable.shape.is_compatible_with(value.shape):
            unfit.append(
                describe_misfit(name, value.dtype.name, value.shape, dtype.name, variable.shape)
            )
    refuse_mismatch(source, missing, unfit)
    if variables:
        assign_values(variables, converted, sess)


def describe_misfit(name: str, dtype: str, shape: Any, wanted_dtype: str, wanted: Any) -> str:
    """Says how a stored tensor differs from its variable."""
    wanted_shape = "of any shape" if wanted.ndims is None else wanted.as_list()
    return f"{name} (stored {dtype} {list(shape)}, variable {wanted_dtype} {wanted_shape})"


def refuse_mismatch(source: str, missing: list[str], unfit: list[str]) -> None:
    """Raises one error that lists the missing names and the misfits, if there are any."""
    if not missing and not unfit:
        return
    lines = [f"{source!r} does not fit these variables, so nothing was assigned."]
    if missing:
        lines.append(f"Missing: {_listing(missing)}.")
    if unfit:
        lines.append(f"Wrong shape or dtype: {_listing(unfit)}.")
    lines.append("To load a part of a model, pass a list of just those variables.")
    raise (MissingVariableError if missing else MismatchError)("\n".join(lines))


def _listing(items: Iterable[str]) -> str:
    items = list(dict.fromkeys(items))
    more = f" and {len(items) - _MAX_LISTED} more" if len(items) > _MAX_LISTED else ""
    return ", ".join(items[:_MAX_LISTED]) + more


def _other_spelling(name: str) -> str:
    return name[: -len(":0")] if name.endswith(":0") else name + ":0"


def _default_variables(stored: StoredVariables, sess: Session) -> list[Variable]:
    """Returns all global variables, less the untrained ones that the format leaves out."""
    everything = sess.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
    trainable = sess.graph.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES)
    if not stored.parameters_only:
        return everything
    if isinstance(stored.values, list):
        return trainable if len(stored.values) == len(trainable) < len(everything) else everything
    wanted = {variable.name for variable in trainable}.union(stored.values)
    return [variable for variable in everything if variable.name in wanted]


def _convert(value: np.ndarray, dtype: tf.DType) -> np.ndarray | None:
    """Casts a stored value to a variable's dtype. Returns None if that does more than round."""
    if dtype == tf.string:
        is_text = value.dtype.kind in "OSU" and all(isinstance(x, (bytes, str)) for x in value.flat)
        return value.astype(object) if is_text or not value.size else None
    kinds = "biufc" if dtype.is_complex else "biuf" if dtype.is_floating else "biu"
    if value.dtype.kind not in kinds:
        return None
    with np.errstate(all="ignore"):
        cast = value.astype(dtype.as_numpy_dtype, copy=False)
        if cast is value:
            return cast
        kept = np.isfinite(cast) == np.isfinite(value) if "f" in kinds else cast == value
    return cast if kept.all() else None
