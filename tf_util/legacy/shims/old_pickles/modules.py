"""The modules that old pickles name, or hold among a function's globals."""

from __future__ import annotations

import functools
import re
import sys
from types import ModuleType
from typing import Any, Sequence

from tf_util.legacy.imports import pickles

_WITH_VIEWS = ("numpy", "tensorflow", "keras")
# cloudpickle also lists each submodule of these that a function might use.
_REARRANGED = (*_WITH_VIEWS, "gym", "matplotlib", "pandas", "scipy", "tensorflow_core")
# Where releases of TensorFlow 1.x really kept their public modules.
_GENERATED = re.compile(
    r"^tensorflow(_core)?(\._api\.v1|\.python\.keras\.api\._v1|\.tools\.api\.generator\.api)?\b"
)
# The names of NumPy 1.17 and 1.18.
_RANDOM_MODULES = {
    "_bit_generator": "bit_generator",
    **{name: f"_{name}" for name in ("generator", "mt19937", "pcg64", "philox", "sfc64")},
}


@pickles.stable_name("OldModule")
class _OldModule(ModuleType):
    """Stands for a module as the program sees it, and imports that on first use."""

    def __init__(self, name: str = "") -> None:
        super().__init__(name)

    def __setstate__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        return getattr(_import_as_seen(self.__name__), name)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.__name__,)


def as_seen(value: object) -> object:
    """Returns a module as the program sees it, and anything else as it is."""
    name = getattr(value, "__name__", "") if isinstance(value, ModuleType) else ""
    if name.partition(".")[0] in _WITH_VIEWS and sys.modules.get(name) is value:
        try:
            return _import_as_seen(name)
        except ImportError:  # A private module that views do not show.
            return value
    return value


def moved_module(name: str) -> ModuleType | None:
    """Returns a stand-in for a submodule of a well-known library that cannot be imported."""
    root, dot, _ = name.partition(".")
    return _OldModule(name) if dot and root in _REARRANGED else None


@functools.lru_cache(maxsize=None)
def _import_as_seen(name: str) -> ModuleType:
    name = _GENERATED.sub("tensorflow", name)
    return __import__(name, {"__name__": "__main__"}, None, ["__name__"])


def import_core(name: str, fromlist: Sequence[str]) -> ModuleType:
    """Imports from `tensorflow_core`, the package that TensorFlow 1.15 lived in."""
    # `pickle` and cloudpickle take what they have imported from `sys.modules`.
    return sys.modules.setdefault(name, _OldModule(name))


def patch_wrapper(module: Any) -> None:
    """TensorFlow 1.15 pickled a module as an empty `TFModuleWrapper`, and then its name."""
    wrapper = module.TFModuleWrapper
    plain = wrapper.__new__
    if not hasattr(wrapper, "__setstate__"):
        wrapper.__new__ = lambda cls, *args, **kwds: plain(cls) if args or kwds else _OldModule()


def fill_wrapper(module: Any) -> None:
    """TensorFlow 1.14 did the same with this class."""
    module.DeprecationWrapper = _OldModule


def patch_numpy_random(random: ModuleType) -> None:
    """Keeps the old names of the modules that a pickled `Generator` or `SeedSequence` names."""
    for old, new in _RANDOM_MODULES.items():
        if f"numpy.random.{new}" in sys.modules:
            sys.modules.setdefault(f"numpy.random.{old}", sys.modules[f"numpy.random.{new}"])
