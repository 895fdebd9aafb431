"""Loads real Keras 2.2.4, and patches the little that has changed beneath it."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from types import ModuleType
from typing import Any, Callable, Iterator, Sequence

import numpy as np

from tf_util.legacy.imports.parts import RELEASES
from tf_util.legacy.shims.keras import RELEASE, hints, kernels, lambdas, saved_models, update_order
from tf_util.legacy.shims.tensorflow import generators


def import_module(name: str, fromlist: Sequence[str]) -> ModuleType:
    """Returns what the program gets from `from <name> import <fromlist>`."""
    try:
        with _tensorflow_backend(), generators.preserved():
            module = RELEASE.import_module(name, fromlist)
    except ModuleNotFoundError as error:
        if not str(error.name).startswith(f"{RELEASES}.keras."):
            raise
        message = f"No module named {name!r} in Keras 2.2.4.{hints.for_name(name)}"
        raise ModuleNotFoundError(message, name=name) from None
    for member in fromlist:
        if member != "*" and not hasattr(module, member):
            path = f"{name}.{member}"
            raise ImportError(f"Keras 2.2.4 has no {path}.{hints.for_name(path)}", name=name)
    return module


@contextlib.contextmanager
def _tensorflow_backend() -> Iterator[None]:
    """Overrides `~/.keras/keras.json`, where Keras 3 may have chosen JAX or PyTorch."""
    is_first = f"{RELEASES}.keras" not in sys.modules
    chosen = os.environ.get("KERAS_BACKEND")
    if not is_first or chosen not in (None, "jax", "numpy", "torch"):
        yield
        return
    os.environ["KERAS_BACKEND"] = "tensorflow"
    try:
        yield
    finally:
        del os.environ["KERAS_BACKEND"]
        os.environ.update({"KERAS_BACKEND": chosen} if chosen else {})


def patch(keras: Any) -> None:
    """Patches the release, right after it has loaded."""
    backend = keras.backend.tensorflow_backend
    # Since TensorFlow 1.14, a device scope sets a device in this way.
    backend._TfDeviceCaptureOp._set_device_from_string = functools.partialmethod(
        _capture_device, backend.tf.DeviceSpec
    )
    # A pickled model names one of these, which Keras 3 lacks.
    for name, module in vars(keras.engine).items():
        if isinstance(module, ModuleType):
            sys.modules.setdefault(f"keras.engine.{name}", module)
    _scan_variables_only_when_the_graph_grows(backend)
    backend.is_tensor = keras.backend.is_tensor = _skipping_arrays(backend.is_tensor)
    keras.layers.merge.__class__ = _MergeModule
    lambdas.patch(keras.utils.generic_utils)
    saved_models.patch(keras)
    update_order.patch(keras.optimizers.Optimizer)
    kernels.patch(backend.Function)
    hints.patch(keras)


class _MergeModule(ModuleType):
    """Up to Keras 2.1, `keras.layers.merge` was a function as well as a module."""

    def __call__(
        self,
        inputs: Sequence[Any],
        mode: Any = "sum",
        concat_axis: int = -1,
        dot_axes: Any = -1,
        output_shape: Any = None,
        name: str | None = None,
    ) -> Any:
        layers = RELEASE.import_module("keras.layers")
        kinds = {
            "ave": layers.Average,
            "concat": functools.partial(layers.Concatenate, concat_axis),
            "dot": functools.partial(layers.Dot, dot_axes),
            "max": layers.Maximum,
            "mul": layers.Multiply,
            "sum": layers.Add,
        }
        if callable(mode):
            return layers.Lambda(mode, output_shape, name=name)(list(inputs))
        if mode not in kinds:
            raise ValueError(f"merge takes a function or one of {list(kinds)}, not {mode!r}.")
        return kinds[mode](name=name)(list(inputs))


def _scan_variables_only_when_the_graph_grows(backend: Any) -> None:
    """Each call of a model asks for the session twice, which looks for uninitialized variables."""
    plain = backend.get_session

    @functools.wraps(plain)
    def get_session() -> Any:
        session = backend.tf.get_default_session() or backend._SESSION
        if session and getattr(session, "_keras_scanned_version", None) == session.graph.version:
            return session
        version = session.graph.version if session else None
        session = plain()
        if not backend._MANUAL_VAR_INIT:
            session._keras_scanned_version = version
        return session

    backend.get_session = get_session


def _skipping_arrays(is_tensor: Callable[[object], bool]) -> Callable[[object], bool]:
    """Keras asks this of every input several times, and TensorFlow's classes are slow to test."""
    return functools.wraps(is_tensor)(lambda x: type(x) is not np.ndarray and is_tensor(x))


def _capture_device(op: Any, device_spec: Any, device: str) -> None:
    op.device = device_spec.from_string(device) if device else None
