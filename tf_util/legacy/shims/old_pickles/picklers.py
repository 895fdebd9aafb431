"""The helpers that old pickles of cloudpickle and dill call, and the way in for their code."""

from __future__ import annotations

import functools
import importlib
import sys
import threading
from types import CellType, CodeType, FunctionType
from typing import Any, Callable, Mapping, Sequence

from tf_util.legacy.shims.old_pickles import functions, modules

# What `_fill_function` took after the function, by their number, before cloudpickle 0.4.2.
_STATE_KEYS = {
    3: ("globals", "defaults", "dict"),
    4: ("globals", "defaults", "dict", "closure_values"),
    5: ("globals", "defaults", "dict", "module", "closure_values"),
}
_ATTRIBUTES = "annotations defaults dict doc kwdefaults module name qualname".split()
# The functions that the `dill.load` under way in this thread has made.
_loading = threading.local()


class _CodeMaker(type):
    """A pickle cannot name `types.CodeType`, so it asks for it, and then calls what it gets."""

    def __call__(cls, *arguments: Any) -> CodeType:
        return functions.make_code(*arguments)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, CodeType)


def patch_cloudpickle(package: Any) -> None:
    """Patches cloudpickle, whose helpers all live in `cloudpickle.cloudpickle`."""
    module = package.cloudpickle
    _wrap(module, "_builtin_type", _or_code_maker)
    _wrap(module, "subimport", _or_old_module)
    # Up to cloudpickle 2, the second of these had it.
    for each in (module, sys.modules.get("cloudpickle.cloudpickle_fast")):
        if "_function_setstate" in getattr(each, "__dict__", ()):
            _wrap(each, "_function_setstate", _set_state)
    vars(module).update(
        _make_skel_func=_make_skeleton_function,
        _fill_function=functools.partial(_fill_function, module._empty_cell_value),
        _rehydrate_skeleton_class=_fill_class,
        _restore_attr=_fill_class,
        _DynamicModuleFuncGlobals=dict,
        _gen_ellipsis=lambda: ...,
        _gen_not_implemented=lambda: NotImplemented,
        _genpartial=lambda call, args, kwds: functools.partial(call, *args or (), **kwds or {}),
        _get_module_builtins=lambda: vars(importlib.import_module("builtins")),
        _getobject=lambda name, member: getattr(importlib.import_module(name), member),
    )


def patch_dill(package: Any) -> None:
    """Patches dill, whose helpers all live in `dill._dill`."""
    module = package._dill
    # Its name up to 0.2.7. Only dill's own unpickler knows that.
    sys.modules.setdefault("dill.dill", module)
    _wrap(module, "_load_type", _or_code_maker)
    _wrap(module, "_import_module", _or_old_module)
    _wrap(module, "_unmarshal", lambda plain, data: functions.code_from_marshal(data))
    _wrap(module, "_create_code", _create_code)
    _wrap(module, "_create_function", _create_function)
    _wrap(module.Unpickler, "load", _load)


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Keeps the helper's name, by which new pickles refer to it."""
    plain = getattr(owner, name)
    setattr(
        owner, name, functools.wraps(plain)(lambda *args, **kwds: wrapper(plain, *args, **kwds))
    )


def _or_code_maker(plain: Callable[[str], type], name: str) -> type:
    return _CodeMaker("CodeType", (), {}) if name == "CodeType" else plain(name)


def _or_old_module(plain: Callable[..., Any], name: str, *args: Any, **kwds: Any) -> Any:
    try:
        return plain(name, *args, **kwds)
    except (ImportError, AttributeError, KeyError):
        module = modules.moved_module(name)
        if module is None:
            raise
        return module


def _set_state(plain: Callable[[Any, Any], None], function: FunctionType, state: Any) -> None:
    plain(function, state)
    functions.finish(function)


def _make_skeleton_function(
    code: CodeType,
    cells: int | Sequence[object] | None,
    namespace: dict[str, Any] | str | None = None,
) -> FunctionType:
    """`cells` was first the closure's values, and from cloudpickle 0.3 their number."""
    if not isinstance(namespace, dict):  # Around 0.6, it was the name of the module.
        namespace = {"__name__": namespace} if namespace else {}
    namespace["__builtins__"] = vars(importlib.import_module("builtins"))
    if isinstance(cells, int):
        closure = tuple(CellType() for _ in code.co_freevars)
    else:
        closure = tuple(map(CellType, cells or ()))
    return FunctionType(code, namespace, None, None, closure or None)


def _fill_function(empty: object, function: FunctionType, *values: Any) -> FunctionType:
    state = values[0] if len(values) == 1 else dict(zip(_STATE_KEYS[len(values)], values))
    function.__globals__.update(state["globals"])
    for name in state.keys() & _ATTRIBUTES:
        setattr(function, f"__{name}__", state[name])
    for cell, value in zip(function.__closure__ or (), state.get("closure_values") or ()):
        if value is not empty:
            cell.cell_contents = value
    return functions.finish(function)


def _fill_class(cls: Any, members: Mapping[str, Any]) -> Any:
    for name, value in members.items():
        if not name.startswith("_abc_"):
            setattr(cls, name, value)
    # An abstract class's virtual subclasses, as Python 3.7 and as 3.6 kept them.
    for subclass in members.get("_abc_impl") or members.get("_abc_registry") or ():
        cls.register(subclass)
    return cls


def _create_code(plain: Callable[..., CodeType], *arguments: Any) -> CodeType:
    # From Python 3.10, dill puts the older form of the line table first.
    fields = arguments[1:] if arguments and not isinstance(arguments[0], int) else arguments
    return functions.make_code(*fields) if functions.is_foreign(fields) else plain(*arguments)


def _create_function(plain: Callable[..., FunctionType], *args: Any, **kwds: Any) -> FunctionType:
    function = plain(*args, **kwds)
    if getattr(_loading, "made", None) is None:
        return functions.finish(function)
    _loading.made.append(function)
    return function


def _load(plain: Callable[[Any], Any], unpickler: Any) -> Any:
    """From 0.3.5, dill gives a function its name and globals later on in the pickle."""
    outer, _loading.made = getattr(_loading, "made", None), []
    try:
        loaded = plain(unpickler)
        for function in _loading.made:
            functions.finish(function)
        return loaded
    finally:
        _loading.made = outer
