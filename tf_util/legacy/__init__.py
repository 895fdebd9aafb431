"""Runs unedited TensorFlow 1.x programs: `tf-util run`, or `enable()` from Python.

Importing this package changes nothing.
"""

from tf_util.legacy.activation import enable
from tf_util.legacy.errors import LegacyError

__all__ = ["LegacyError", "enable"]
