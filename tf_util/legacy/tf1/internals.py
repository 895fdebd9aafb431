"""Private and experimental names of 1.x that TensorFlow has dropped."""

from __future__ import annotations

from tensorflow.python.client import _pywrap_events_writer
from tensorflow.python.eager import context

EventsWriter = _pywrap_events_writer.EventsWriter


class ModeKeys:
    """The phases that `tf.estimator` named, which many programs borrow without an estimator."""

    TRAIN, EVAL, PREDICT, INFER = "train", "eval", "infer", "infer"


def list_devices() -> list[str]:
    """Returns the full name of each device."""
    return context.context().devices()
