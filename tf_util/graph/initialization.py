"""Initializing only the variables that lack a value."""

from __future__ import annotations

from tf_util.graph.backend import Graph, Session, Tensor, Variable, tf
from tf_util.graph.sessions import require_session
from tf_util.graph.state import cached_on, helper_scope
from tf_util.graph.variable_sets import WeakVariableSet


class _InitializedVariables(WeakVariableSet):
    """The variables that `initialize` has seen. Remove one to have it initialized again."""

    def __init__(self) -> None:
        self.removed = WeakVariableSet()
        super().__init__()

    def add(self, variable: Variable) -> None:
        self.removed.discard(variable)
        super().add(variable)

    def discard(self, variable: Variable) -> None:
        if variable in self:
            self.removed.add(variable)
        super().discard(variable)

    def forget(self) -> None:
        """Empties the set without asking for anything to be initialized again."""
        self.clear()
        self.removed.clear()


ALREADY_INITIALIZED = _InitializedVariables()
"""A weak set of the variables that `initialize` has seen. Remove one to initialize it again."""


def initialize(sess: Session = None) -> None:
    """Initializes the global variables that have no value in the session.

    It never undoes a restore or an assignment, and works in a second session. A variable that
    the caller has removed from `ALREADY_INITIALIZED` is initialized again.

    >>> step = tf.get_variable("step", initializer=1)
    >>> U.set_value(step, 7)
    >>> U.initialize()
    >>> print(U.eval(step))
    7
    """
    sess = require_session(sess, "initialize")
    variables = sess.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
    if not variables:
        return
    has_values = sess.run([_has_value(sess.graph, variable) for variable in variables])
    sess.run(
        [
            variable.initializer
            for variable, has_value in zip(variables, has_values)
            if not has_value or variable in ALREADY_INITIALIZED.removed
        ]
    )
    ALREADY_INITIALIZED.update(variables)


def _has_value(graph: Graph, variable: Variable) -> Tensor:
    def build() -> Tensor:
        with helper_scope(graph, "initialize"):
            return tf.is_variable_initialized(variable)

    return cached_on(graph, ("has_value", variable.name), build)
