"""Runs unedited TensorFlow 1.x programs: `tf-util run`, or `enable()` from Python.

Importing this package patches nothing.
"""

from tf_util.legacy import table
from tf_util.legacy.activation import enable
from tf_util.legacy.errors import LegacyError, MissingPartError
from tf_util.legacy.imports import pickles

__all__ = ["LegacyError", "MissingPartError", "enable"]

pickles.add_aliases(__path__, table.libraries)
