"""Names `--keras=tf` in the errors of Keras 2.2.4 that tf-keras would not raise."""

from __future__ import annotations

import functools
import re
import sys
import threading
import traceback
from types import FrameType, ModuleType
from typing import Any, Callable, Iterable

from tf_util.legacy.imports.parts import RELEASES
from tf_util.legacy.shims import calls
from tf_util.legacy.shims.tensorflow import views

HINT = " For code or files made with Keras 2.3 or later, or with tf.keras, run with `--keras=tf`."

_PACKAGE = f"{RELEASES}.keras"
_TF_KERAS = "tf_keras"
_MODULES = """activations applications backend callbacks constraints datasets initializers layers
    losses metrics models optimizers preprocessing preprocessing.image regularizers utils""".split()
_UNKNOWN_OBJECT = re.compile(
    r"Unknown (activation|initializer|layer|loss|metric|optimizer).*: ?(\w+)"
)
_SUBPACKAGE = {"loss": "losses"}


def for_name(path: str) -> str:
    """Returns the hint if tf-keras has this dotted name, and otherwise nothing."""
    module, _, name = path.rpartition(".")
    try:
        views.import_view(module, [name])
    except ImportError:
        return ""
    return HINT


def patch(keras: Any) -> None:
    """Adds the hint to missing names, to refused arguments and to uncaught errors."""
    for path in ("keras", *(f"keras.{name}" for name in _MODULES)):
        _hint_at_missing_names(sys.modules[f"{RELEASES}.{path}"], path)
    for kind in (keras.optimizers.Optimizer, keras.layers.Layer):
        kind.__init__ = with_hint(kind.__init__)
    keras.Sequential.add = with_hint(keras.Sequential.add)

    def before(hook: Callable[..., Any], error_of: Callable[..., Any]) -> Callable[..., None]:
        def call(*args: Any) -> None:
            _add_hint(error_of(*args))
            hook(*args)

        return call

    sys.excepthook = before(sys.excepthook, lambda kind, error, trace: error)
    threading.excepthook = before(threading.excepthook, lambda args: args.exc_value)


def with_hint(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps a function so that a program which catches its error sees the hint too."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            _add_hint(error)
            raise

    return call


def _hint_at_missing_names(module: ModuleType, path: str) -> None:
    def __getattr__(name: str) -> Any:
        hint = "" if name.startswith("_") else for_name(f"{path}.{name}")
        raise AttributeError(f"module {path!r} has no attribute {name!r} in Keras 2.2.4.{hint}")

    vars(module)["__getattr__"] = __getattr__


def _add_hint(error: BaseException | None) -> None:
    if not isinstance(error, Exception) or "--keras=tf" in str(error) or not _is_curable(error):
        return
    if hasattr(error, "_message"):  # TensorFlow's errors print this.
        error._message += HINT
    else:
        error.args = (f"{' '.join(map(str, error.args))}{HINT}",)


def _is_curable(error: Exception) -> bool:
    text = str(error)
    packages = _packages_at_work(frame for frame, _ in traceback.walk_tb(error.__traceback__))
    in_keras = _PACKAGE in packages
    if in_keras and (_TF_KERAS in packages or _TF_KERAS in text or "eager execution" in text):
        return True
    if isinstance(error, TypeError):  # A call that does not bind has no frame in Keras.
        refuses_keyword = re.search(r"(?i)un(expected|recognized) keyword|not understood", text)
        return bool(refuses_keyword) and (in_keras or _names_keras_callable(text))
    if isinstance(error, KeyError):  # Keras 2.3 renamed `acc` in a model's history.
        return error.args in (("accuracy",), ("val_accuracy",))
    if isinstance(error, AttributeError):
        return _tf_keras_class_has(getattr(error, "obj", None), getattr(error, "name", None))
    unknown = _UNKNOWN_OBJECT.match(text)
    if unknown and in_keras:
        kind, name = unknown.groups()
        return bool(for_name(f"keras.{_SUBPACKAGE.get(kind, kind + 's')}.{name}"))
    # A Saver's checkpoint of tf-keras has `dense/kernel` for `dense_1/kernel`.
    return "not found in checkpoint" in text


def _packages_at_work(frames: Iterable[FrameType]) -> set[str]:
    """Returns which of the two Keras packages run in these frames, or made their arguments."""
    modules = set()
    for frame in frames:
        modules.add(str(frame.f_globals.get("__name__")))
        if calls.package_of(frame) in (RELEASES, _TF_KERAS):
            for value in frame.f_locals.values():
                is_tensor = type(value).__name__.endswith("Tensor")
                source = getattr(value, "_keras_history", None) if is_tensor else value
                modules.add(str(type(source).__module__))
    return {
        name for name in (_PACKAGE, _TF_KERAS) if any(each.startswith(name) for each in modules)
    }


def _names_keras_callable(text: str) -> bool:
    """`Model.fit() got an unexpected keyword argument` starts with a name that Keras defines."""
    name = re.split(r"\W", text)[0]
    modules = [sys.modules[f"{_PACKAGE}.{each}"] for each in (*_MODULES, "engine.network")]
    return any(name in vars(module) for module in modules)


def _tf_keras_class_has(owner: object, attribute: str | None) -> bool:
    if attribute is None:
        return False
    for kind in type(owner).__mro__:
        if kind.__module__.startswith(_PACKAGE):
            module = kind.__module__.split(".")[2].replace("engine", "models")
            later = getattr(getattr(views.import_view("keras"), module, None), kind.__name__, None)
            return hasattr(later, attribute) or attribute == "learning_rate"
    return False
