"""Reads pickle and joblib files without running code from them."""

import sys


def __getattr__(name: str) -> object:
    # Only for pickles that release 1.0 wrote, when these two functions lived here.
    if name in ("get_pickle_module", "load_pickle"):
        return getattr(sys.modules["tf_util"], name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
