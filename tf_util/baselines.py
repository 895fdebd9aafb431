"""`tf_util` as Baselines, Stable-Baselines and MADDPG read it: `import tf_util.baselines as U`.

`make_session`, `get_session` and `get_available_gpus` have another meaning here. As `get_session`
opens a session when there is none, so do the helpers that Baselines built on it. Every other
name is that of `tf_util`.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, Callable, TypeVar, cast

import tf_util
from tf_util.core.backend import tf
from tf_util.core.types import Session
from tf_util.errors import CallError
from tf_util.graph import functions, sessions

if TYPE_CHECKING:
    from tf_util import *  # noqa: F403
    from tf_util import _Function as _Function
else:
    __all__ = list(tf_util.__all__)

    def __getattr__(name: str) -> Any:
        if name not in dir(tf_util):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(tf_util, name)

    def __dir__() -> list[str]:
        return dir(tf_util)


F = TypeVar("F", bound=Callable[..., Any])


def make_session(*args: Any, **kwargs: Any) -> Session:  # type: ignore[no-redef]
    """Opens a session whose GPU memory grows on demand. Nothing is seeded or reset.

    Takes `(num_cpu, make_default, graph)` or `(config, num_cpu, make_default, graph)`, each
    optional and with the meaning that it has in `tf_util.make_session`.
    """
    names = ["num_cpu", "make_default", "graph"]
    if _leads_with_config(args, kwargs):
        names.insert(0, "config")
    if len(args) > len(names):
        raise CallError(f"make_session takes at most {names} by position, but got {args}.")
    return sessions.make_session(**dict(zip(names, args)), **kwargs)


def get_session(config: Any = None) -> Session:  # type: ignore[no-redef]
    """Returns the default session; if there is none, opens one with `config` and installs it."""
    return tf.get_default_session() or make_session(config=config, make_default=True)


def get_available_gpus(session_config: Any = None) -> list[str]:  # type: ignore[no-redef]
    """Returns TensorFlow's names for the GPUs that a session with `session_config` would have."""
    names = tf_util.available_gpus()
    if session_config is not None:
        chosen = session_config.gpu_options.visible_device_list
        names = names[: len(chosen.split(","))] if chosen else names
        names = names[: session_config.device_count.get("GPU")]
    return names


def _leads_with_config(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    if not args or args[0] is not None:
        return bool(args) and isinstance(args[0], tf.ConfigProto)
    return not isinstance(args[1], bool) if len(args) > 1 else "config" not in kwargs


def _opening_a_session(helper: F) -> F:
    @functools.wraps(helper)
    def in_some_session(*args: Any, **kwargs: Any) -> Any:
        if not any(map(sessions.is_session, [*args, *kwargs.values()])):
            get_session()
        return helper(*args, **kwargs)

    return cast(F, in_some_session)


@functools.wraps(functions.function)
def _function(*args: Any, **kwargs: Any) -> functions._Function:
    made = functions.function(*args, **kwargs)
    made.find_session = lambda sess, caller: sessions.require_session(sess or get_session(), caller)
    return made


if not TYPE_CHECKING:  # Their types are those of the originals.
    function = _function
    initialize = _opening_a_session(tf_util.initialize)
    load_state = _opening_a_session(tf_util.load_state)
    load_variables = _opening_a_session(tf_util.load_variables)
