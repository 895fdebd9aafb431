"""Pickles that older releases of Python, cloudpickle, dill, gym, NumPy and TensorFlow wrote."""

import sys

from tf_util.legacy.imports.library import Library, View, deferred

# `CodeType.replace` came with 3.8, and before that the Python at hand is as old as the files.
_CODE = {
    "cloudpickle": deferred(f"{__name__}.picklers:patch_cloudpickle"),
    "dill": deferred(f"{__name__}.picklers:patch_dill"),
}


def _lacks_core(name: str, importer: object) -> bool:
    return sys.version_info >= (3, 8)  # TensorFlow 1.15, which is the real one, ends at 3.7.


LIBRARY = Library(
    "cloudpickle",
    patches={
        **(_CODE if sys.version_info >= (3, 8) else {}),
        "gym": deferred(f"{__name__}.gym_objects:patch"),
        "numpy.random": deferred(f"{__name__}.modules:patch_numpy_random"),
        "tensorflow.python.util.module_wrapper": deferred(f"{__name__}.modules:patch_wrapper"),
    },
    modules={
        "tensorflow.python.util.deprecation_wrapper": deferred(f"{__name__}.modules:fill_wrapper")
    },
    views={"tensorflow_core": View(deferred(f"{__name__}.modules:import_core"), _lacks_core)},
    pickled={"stable.OldModule": f"{__name__}.modules:_OldModule"},
)
