"""`export_saved_model`: a trained policy as a SavedModel that needs none of its code."""

from __future__ import annotations

from typing import Any, Mapping

from tf_util.core.backend import tf
from tf_util.core.types import Session, Tensor
from tf_util.errors import ArgumentError
from tf_util.graph.sessions import require_session
from tf_util.storage import files, saved_models
from tf_util.storage.files import PathLike
from tf_util.storage.saved_models import Signature


def export_saved_model(
    path: PathLike,
    inputs: Mapping[str, Tensor],
    outputs: Mapping[str, Tensor],
    sess: Session | None = None,
    overwrite: bool = False,
) -> None:
    """Writes a SavedModel whose `serving_default` signature maps the inputs to the outputs.

    It holds only the ops and variables that the outputs need, and both `tf.saved_model.load` and
    the v1 loader (tag `serve`) read it. The caller's graph gains no op.

    Args:
        path: The folder to write. A failed export leaves an earlier one in place.
        inputs: Tensors by name. They need not be placeholders: what computes them is left out.
        outputs: Tensors or variables by name.
        sess: The session that holds the weights. By default, the default session.
        overwrite: Replace an earlier export. A folder that holds anything else is never replaced.

    Raises:
        ArgumentError: The outputs need a placeholder that is not an input, or an op that works
            only in this process, such as `py_func`.
        StorageError: The folder is taken (also a `FileExistsError`) or cannot be written.

    >>> observation = tf.placeholder(tf.float32, [None, 4])
    >>> action = tf.argmax(U.dense(observation, 2, "policy"), axis=1)
    >>> U.initialize()
    >>> U.export_saved_model("policy", {"observation": observation}, {"action": action})
    >>> tf.saved_model.contains_saved_model("policy")
    True
    """
    sess = require_session(sess, "export_saved_model")
    signature = Signature(_tensors("inputs", inputs, sess), _tensors("outputs", outputs, sess))
    if not outputs:
        raise ArgumentError("outputs is empty. Name at least one tensor.")
    if len({tensor.name for tensor in signature.inputs.values()}) < len(inputs):
        raise ArgumentError("inputs holds one tensor under two names. Keep one of them.")
    signatures = {tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY: signature}
    with saved_models.replacing_export(files.as_path(path), overwrite) as folder:
        saved_models.write_saved_model(
            folder, sess.graph, signatures, lambda ops: saved_models.read_variable_ops(ops, sess)
        )


def _tensors(argument: str, named: Any, sess: Session) -> dict[str, Tensor]:
    if not isinstance(named, Mapping) or not all(isinstance(key, str) and key for key in named):
        raise ArgumentError(f"{argument} must be a dictionary of tensors by name.")
    tensors = {}
    for key, value in named.items():
        try:
            tensors[key] = sess.graph.as_graph_element(value, allow_operation=False)
        except (KeyError, TypeError, ValueError):
            raise ArgumentError(
                f"{argument}[{key!r}] must be a tensor of the session's graph, not {value!r}."
            ) from None
    return tensors
