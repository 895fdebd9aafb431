"""A set of variables that keeps no graph alive."""

from __future__ import annotations

import weakref
from typing import Any, Iterable, Iterator, MutableSet

from tf_util.graph.backend import Variable


class WeakVariableSet(MutableSet[Any]):
    """A weak set that goes by identity, as variables do not hash under V2 behaviour."""

    def __init__(self, variables: Iterable[Variable] = ()) -> None:
        self._by_id: weakref.WeakValueDictionary[int, Variable] = weakref.WeakValueDictionary()
        self.update(variables)

    def __contains__(self, variable: object) -> bool:
        return id(variable) in self._by_id

    def __iter__(self) -> Iterator[Variable]:
        return iter(list(self._by_id.values()))

    def __len__(self) -> int:
        return len(self._by_id)

    def __repr__(self) -> str:
        return "{" + ", ".join(variable.name for variable in self) + "}"

    @classmethod
    def _from_iterable(cls, variables: Iterable[Variable]) -> WeakVariableSet:
        """The result of `a - b` and the like is a plain set, not another record."""
        return WeakVariableSet(variables)

    def add(self, variable: Variable) -> None:
        """Adds one variable."""
        self._by_id[id(variable)] = variable

    def discard(self, variable: Variable) -> None:
        """Removes one variable if it is there."""
        self._by_id.pop(id(variable), None)

    def update(self, variables: Iterable[Variable]) -> None:
        """Adds each variable."""
        for variable in variables:
            self.add(variable)

    def difference_update(self, variables: Iterable[Variable]) -> None:
        """Removes each variable that is there."""
        for variable in list(variables):
            self.discard(variable)

    def clear(self) -> None:
        """Removes every variable."""
        self.difference_update(self)

    def copy(self) -> WeakVariableSet:
        """Returns another weak set with the same variables."""
        return WeakVariableSet(self)
