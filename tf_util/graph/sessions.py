"""Opening sessions, and finding the one that a helper should use."""

from __future__ import annotations

import functools
import multiprocessing
import numbers
import os
import random
import warnings
from typing import Any, Callable, TypeVar

import numpy as np

from tf_util.core.backend import ensure_graph_mode, tf
from tf_util.core.keywords import also_spelled
from tf_util.core.types import Graph, Session
from tf_util.errors import ArgumentError, CallError, SessionError

T = TypeVar("T")


def make_session(
    seed: Any = None,
    *,
    num_cpu: int | None = None,
    config: Any = None,
    make_default: bool = False,
    graph: Graph | None = None,
) -> Session:
    """Opens a session whose GPU memory grows on demand; with a seed, a reproducible one.

    In `tf_util.baselines.make_session`, a leading number is the thread count instead.

    Args:
        seed: Seeds Python, NumPy and TensorFlow, and starts a new default graph. With `graph`, or
            inside `with graph.as_default()`, that graph is seeded and kept. None resets nothing.
        num_cpu: Inter-op and intra-op threads. The default is 1 with a seed, and otherwise
            `RCALL_NUM_CPU` from the environment, or all cores.
        config: A `ConfigProto` to use in place of ours.
        make_default: Install the session as the default one.
        graph: The graph to run, if not the default one.

    >>> with U.make_session(7):
    ...     print(U.eval(tf.constant(2) + 3))
    5
    """
    if isinstance(seed, tf.ConfigProto) and config is None:
        seed, config = None, seed
    if seed is not None and not (_is_integer(seed) and 0 <= seed < 2**32):
        raise ArgumentError(f"`seed` must be an integer from 0 to 2**32 - 1, not {seed!r}.")
    if config is None and num_cpu is None:
        num_cpu = _default_threads() if seed is None else 1
    config = _session_config(config, num_cpu)
    avoid_inherited_pools(config)
    ensure_graph_mode()
    if seed is not None:
        random.seed(int(seed))
        np.random.seed(seed)
        (_fresh_graph(seed) if graph is None else graph).seed = int(seed)
    return (tf.InteractiveSession if make_default else tf.Session)(config=config, graph=graph)


def single_threaded_session(make_default: bool = False, graph: Graph | None = None) -> Session:
    """Opens a session with one inter-op and one intra-op thread."""
    return make_session(num_cpu=1, make_default=make_default, graph=graph)


def get_session(config: Any = None) -> Session:
    """Returns the default session, or None; given a `config`, opens and installs one if needed."""
    sess = tf.get_default_session()
    if sess is None and config is not None:
        return make_session(config=config, make_default=True)
    return sess


@also_spelled(func="f")
def in_session(f: Callable[..., T]) -> Callable[..., T]:
    """Decorates a function so that each call runs in a new default session."""

    @functools.wraps(f)
    def run_in_session(*args: Any, **kwargs: Any) -> T:
        with make_session():
            return f(*args, **kwargs)

    return run_in_session


def eval(expr: Any, feed_dict: dict[Any, Any] | None = None, sess: Session | None = None) -> Any:
    """Returns the value of `expr`, which is anything that `Session.run` can fetch."""
    return require_session(sess, "eval").run(expr, feed_dict=feed_dict)


def is_session(x: Any) -> bool:
    """Returns whether `x` is a session, or a wrapper such as `MonitoredSession`."""
    return hasattr(x, "run") and hasattr(x, "graph") and not isinstance(x, tf.Operation)


def require_session(sess: Session | None, caller: str) -> Session:
    """Returns `sess`, or else the default session, or else raises an error that names `caller`."""
    if sess is None:
        sess = tf.get_default_session()
        if sess is None:
            raise SessionError(
                f"{caller} needs a session, and this thread has no default one. "
                "Pass `sess=`, or call it inside `with tf_util.make_session():`."
            )
    elif not isinstance(sess, tf.Session) and not is_session(sess):
        raise CallError(f"{caller}: `sess` must be a session, not {type(sess).__name__}.")
    return sess


def _is_integer(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def _default_threads() -> int:
    setting = os.environ.get("RCALL_NUM_CPU", str(multiprocessing.cpu_count()))
    if not setting.strip().isdigit():
        raise ArgumentError(f"RCALL_NUM_CPU must be a number of threads, not {setting!r}.")
    return int(setting)


def _session_config(given: Any, num_cpu: int | None) -> Any:
    config = tf.ConfigProto(allow_soft_placement=True, gpu_options=tf.GPUOptions(allow_growth=True))
    if given is not None:
        if not isinstance(given, tf.ConfigProto):
            raise CallError(f"`config` must be a tf.ConfigProto, not {type(given).__name__}.")
        config.CopyFrom(given)
    if num_cpu is not None:
        if not _is_integer(num_cpu) or num_cpu < 0:
            raise ArgumentError(f"`num_cpu` must be a number of threads, not {num_cpu!r}.")
        config.inter_op_parallelism_threads = config.intra_op_parallelism_threads = int(num_cpu)
    return config


def _fresh_graph(seed: int) -> Graph:
    had_ops = bool(tf.get_default_graph().get_operations())
    try:
        tf.reset_default_graph()
    except AssertionError:  # Inside `with graph.as_default()`, where the caller has chosen one.
        return tf.get_default_graph()
    if had_ops:
        warnings.warn(
            f"make_session({seed}) took {seed} as a seed and discarded the default graph, which "
            f"had ops. If you meant threads, pass `num_cpu={seed}` or import tf_util.baselines.",
            stacklevel=3,
        )
    return tf.get_default_graph()


# Set before the first session, this gives each session its own pool for the work inside an op.
_OWN_POOLS = "TF_OVERRIDE_GLOBAL_THREADPOOL"

_first_session: dict[str, Any] = {}


def avoid_inherited_pools(config: Any) -> None:
    """Changes the `ConfigProto` of a session that is about to open, if this is such a child."""
    if not _first_session:
        has_own_pools = os.environ.get(_OWN_POOLS, "").lower() in ("1", "true")
        splits_ops = config.intra_op_parallelism_threads != 1 and not has_own_pools
        _first_session.update(process=os.getpid(), splits_ops=splits_ops)
    if _first_session["process"] == os.getpid():
        return
    config.use_per_session_threads = True
    if _first_session["splits_ops"]:
        warnings.warn(
            "This process was forked after a session with several threads had opened, so a large "
            f"op can hang. Start workers with `spawn`, or run the program with {_OWN_POOLS}=1.",
            stacklevel=3,
        )
