"""Finds, by name, the variable of a live object that each variable of its rebuilt twin stands for.

TensorFlow numbers names that are taken, so the second network of a graph may own `mlp_1/w` while
its twin, alone in a new graph, owns `mlp/w`. That is not the first network's `mlp/w`.
"""

from __future__ import annotations

import re
from typing import Iterable

_NUMBER = re.compile(r"_([0-9]+)(?=/|$)")


def pair_names(twin: Iterable[str], own: Iterable[str]) -> dict[str, str]:
    """Pairs names that differ only in their numbers, in numeric order, if both sides have as many.

    >>> pair_names(["mlp/w", "mlp/b"], ["mlp_1/b", "mlp_1/w", "other"])
    {'mlp/w': 'mlp_1/w', 'mlp/b': 'mlp_1/b'}
    """
    own_families = _families(own)
    pairs: dict[str, str] = {}
    for family, names in _families(twin).items():
        if len(names) == len(own_families.get(family, ())):
            pairs.update(zip(names, own_families[family]))
    return pairs


def _families(names: Iterable[str]) -> dict[str, list[str]]:
    families: dict[str, list[str]] = {}
    for name in sorted(dict.fromkeys(names), key=_numbers):
        families.setdefault(_NUMBER.sub("", name), []).append(name)
    return families


def _numbers(name: str) -> list[int]:
    matches = map(_NUMBER.search, name.split("/"))
    return [int(match[1]) if match else -1 for match in matches]
