"""Shows a model and its logs: variable listings, event files and TensorBoard."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from typing import Any, Iterable

from tf_util.graph.backend import Session, Variable, tf
from tf_util.graph.keywords import also_spelled
from tf_util.graph.sessions import require_session
from tf_util.graph.shapes import numel, var_shape

_ADAM_STATE = re.compile(r"/Adam(_\d+)?:|(^|/)beta[12]_power(_\d+)?:")
_BIAS = re.compile(r"/(b|bias|biases):")


@also_spelled(_vars="vars")
def display_var_info(vars: Iterable[Variable]) -> None:
    """Prints the variables' shapes and the total number of parameters.

    Adam's state is left out. Biases are counted but not listed.

    >>> _ = U.dense(tf.zeros([1, 4]), 300, "hidden")
    >>> U.display_var_info(tf.global_variables())
      hidden/w:0  [4, 300]  1,200 parameters
    Total model parameters: 1,500 (0.00 million)
    """
    counted = [variable for variable in vars if not _ADAM_STATE.search(variable.name)]
    listed = [variable for variable in counted if not _BIAS.search(variable.name)]
    width = max((len(variable.name) for variable in listed), default=0)
    for variable in listed:
        print(f"  {variable.name:{width}}  {var_shape(variable)}  {numel(variable):,} parameters")
    total = sum(map(numel, counted))
    print(f"Total model parameters: {total:,} ({total / 1e6:.2f} million)")


def file_writer(dir_path: str | os.PathLike, sess: Session | None = None) -> Any:
    """Returns a `tf.summary.FileWriter` on `dir_path` that holds the session's graph.

    Raises:
        SessionError: There is no session.
    """
    graph = require_session(sess, "file_writer").graph
    with graph.as_default():  # A FileWriter refuses to open while eager execution is active.
        return tf.summary.FileWriter(os.path.expanduser(dir_path), graph)


def launch_tensorboard_in_background(
    log_dir: str | os.PathLike, port: int | None = None
) -> subprocess.Popen:
    """Starts TensorBoard on `log_dir`, bound to 127.0.0.1, and returns its process.

    TensorBoard prints its address when it is ready. It runs until you call `terminate()` on the
    process, even after this program ends.

    Args:
        log_dir: The folder of event files.
        port: The port, or 0 for any free one. By default, the first free one from 6006.
    """
    flags = [f"--logdir={os.path.expanduser(log_dir)}", "--host=127.0.0.1"]
    if port is not None:
        flags.append(f"--port={port}")
    # As a module, since the `tensorboard` script is not on the PATH of an inactive environment.
    return subprocess.Popen([sys.executable, "-m", "tensorboard.main", *flags])
