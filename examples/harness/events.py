"""TensorBoard event files that stay in step with the checkpoint.

TensorFlow's own writer works on a thread that hides a full disk, and cannot say how much it has
written. This one can, so a resumed run cuts off all that was logged after its checkpoint.
"""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Any, Mapping

from harness.backend import tf

_FILE_NAME = "events.out.tfevents.{}.run"


class EventLog:
    """Writes one new event file in `folder`.

    Args:
        folder: The run's folder.
        keep: Sizes of the earlier files, from `commit`. Whatever came after is removed.
        first_step: The first step that this file may hold.
    """

    def __init__(self, folder: Path, keep: Mapping[str, int], first_step: int) -> None:
        from tensorboard.summary.writer.record_writer import RecordWriter  # May load TensorFlow.

        for path in folder.glob(_FILE_NAME.format("*")):
            if path.name not in keep:
                path.unlink()
            elif path.stat().st_size > keep[path.name]:
                os.truncate(path, keep[path.name])
        self._earlier = dict(keep)
        self._path = folder / _FILE_NAME.format(time.time_ns())
        self._file = open(self._path, "xb")  # noqa: SIM115
        self._records = RecordWriter(self._file)
        self._write(file_version="brain.Event:2")
        # Tells a TensorBoard that is already open to forget the steps that were removed.
        self._write(step=first_step, session_log=tf.SessionLog(status=tf.SessionLog.START))

    def describe(self, graph: Any, flags: Mapping[str, Any]) -> None:
        """Logs the graph, and the flags as a table."""
        self._write(graph_def=graph.as_graph_def().SerializeToString())
        rows = [f"`{name}` | `{value}`" for name, value in flags.items()]
        table = tf.make_tensor_proto("\n".join(["Flag | Value", "--- | ---", *rows]))
        metadata = tf.SummaryMetadata(plugin_data={"plugin_name": "text"})
        value = tf.Summary.Value(tag="flags", tensor=table, metadata=metadata)
        self._write(summary=tf.Summary(value=[value]))

    def add(self, step: int, scalars: Mapping[str, float], summary: bytes = b"") -> None:
        """Logs scalars by tag, and what a summary op returned."""
        merged = tf.Summary.FromString(summary)
        for tag, value in scalars.items():
            merged.value.add(tag=tag, simple_value=float(value))
        self._write(step=step, summary=merged)

    def commit(self) -> dict[str, int]:
        """Puts all that was logged on the disk, and returns the size of each file."""
        os.fsync(self._file.fileno())
        return {**self._earlier, self._path.name: self._file.tell()}

    def close(self) -> None:
        """Closes the file."""
        self._file.close()

    def _write(self, **fields: Any) -> None:
        self._records.write(tf.Event(wall_time=time.time(), **fields).SerializeToString())
        self._file.flush()
