"""`tf.contrib.training.HParams`."""

from __future__ import annotations

import json
import numbers
import re
from typing import Any, Mapping

_ASSIGNMENT = re.compile(
    r"\s*(?P<name>[a-zA-Z][\w.]*)(?:\[(?P<index>\d+)\])?\s*=\s*"
    r"(?:\[(?P<items>[^\]]*)\]|(?P<item>[^,\[]*))(?:,|$)"
)
_BOOLEANS = {"true": True, "True": True, "false": False, "False": False}


class HParams:
    """Named hyperparameters as attributes, each of which keeps the type of its first value.

    >>> hparams = HParams(rate=0.1, sizes=[64, 64])
    >>> hparams.parse("rate=1,sizes=[8,4]").values()
    {'rate': 1.0, 'sizes': [8, 4]}
    """

    def __init__(self, hparam_def: Any = None, model_structure: Any = None, **kwargs: Any) -> None:
        if hparam_def is not None:
            raise ValueError("tf-util cannot supply HParams(hparam_def). Use parse_json instead.")
        # Old code reads this attribute, and old pickles hold it: name -> (type, is a list).
        self._hparam_types: dict[str, tuple[type, bool]] = {}
        self._model_structure = model_structure
        for name, value in kwargs.items():
            self.add_hparam(name, value)

    def add_hparam(self, name: str, value: Any) -> None:
        """Adds a hyperparameter under a name that is not in use."""
        if getattr(self, name, None) is not None:
            raise ValueError(f"Hyperparameter name is reserved: {name}")
        is_list = isinstance(value, (list, tuple))
        if is_list and not value:
            raise ValueError(f"Hyperparameter {name} is an empty list, so it has no type")
        self._hparam_types[name] = (type(value[0] if is_list else value), is_list)
        setattr(self, name, value)

    def set_hparam(self, name: str, value: Any) -> None:
        """Changes a hyperparameter to a value that fits its type."""
        kind, is_list = self._hparam_types[name]
        if isinstance(value, list) != is_list:
            raise ValueError(f"{name} takes {'a list' if is_list else 'one value'}, not {value!r}")
        cast = [_cast(name, kind, item) for item in (value if is_list else [value])]
        setattr(self, name, cast if is_list else cast[0])

    def del_hparam(self, name: str) -> None:
        """Removes a hyperparameter, if there is one of that name."""
        if self._hparam_types.pop(name, None):
            delattr(self, name)

    def parse(self, values: str) -> HParams:
        """Overrides from text such as `rate=0.1,sizes=[8,4]`, and returns self."""
        parsed: dict[str, Any] = {}
        indexed: dict[str, dict[int, Any]] = {}
        position = 0
        while position < len(values):
            match = _ASSIGNMENT.match(values, position)
            if not match:
                raise ValueError(f"Malformed hyperparameter value: {values[position:]}")
            position, name = match.end(), match["name"]
            if name not in self:
                raise ValueError(f"Unknown hyperparameter type for {name}")
            if name in parsed:
                raise ValueError(f"Multiple assignments to {name} in {values}")
            value = self._read(name, match["item"], match["items"])
            if match["index"] is None:
                parsed[name] = value
            else:
                indexed.setdefault(name, {})[int(match["index"])] = value
        for name, items in indexed.items():
            parsed[name] = list(parsed.get(name, getattr(self, name)))
            for index, value in items.items():
                parsed[name][index] = value
        return self.override_from_dict(parsed)

    def override_from_dict(self, values_dict: Mapping[str, Any]) -> HParams:
        """Overrides existing hyperparameters, and returns self."""
        for name, value in values_dict.items():
            self.set_hparam(name, value)
        return self

    set_from_map = override_from_dict

    def parse_json(self, values_json: str) -> HParams:
        """Overrides from a JSON object, and returns self."""
        return self.override_from_dict(json.loads(values_json))

    def to_json(self, indent: Any = None, separators: Any = None, sort_keys: bool = False) -> str:
        """Returns the values as a JSON object."""
        return json.dumps(self.values(), indent=indent, separators=separators, sort_keys=sort_keys)

    def values(self) -> dict[str, Any]:
        """Returns the values by name."""
        return {name: getattr(self, name) for name in self._hparam_types}

    def get(self, key: str, default: Any = None) -> Any:
        """Returns a value, or `default` if there is no such hyperparameter."""
        return getattr(self, key) if key in self else default

    def get_model_structure(self) -> Any:
        """Returns the object given as `model_structure`."""
        return self._model_structure

    def set_model_structure(self, model_structure: Any) -> None:
        """Stores an object beside the hyperparameters."""
        self._model_structure = model_structure

    def __contains__(self, key: str) -> bool:
        return key in self._hparam_types

    def __str__(self) -> str:
        return ",".join(f"{name}={value}" for name, value in sorted(self.values().items()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({sorted(self.values().items())})"

    def _read(self, name: str, item: str | None, items: str | None) -> Any:
        if items is not None:
            return [self._read(name, each, None) for each in re.findall("[^ ,]+", items)]
        kind = self._hparam_types[name][0]
        try:
            if kind is bool:
                return _BOOLEANS[item] if item in _BOOLEANS else bool(int(str(item)))
            return kind(item)
        except (TypeError, ValueError):
            raise ValueError(f"Could not parse {item!r} as {name}, a {kind.__name__}") from None


def _cast(name: str, kind: type, value: Any) -> Any:
    if kind is type(None):
        return value
    if issubclass(kind, bool) or isinstance(value, bool):
        fits = kind is type(value)
    elif issubclass(kind, numbers.Number):
        is_whole = issubclass(kind, numbers.Integral)
        fits = isinstance(value, numbers.Integral if is_whole else numbers.Number)
    else:
        fits = isinstance(value, (str, bytes)) or not issubclass(kind, (str, bytes))
    if not fits:
        raise ValueError(f"Could not cast {value!r} to {kind.__name__}, the type of {name}")
    return value if isinstance(value, kind) else kind(value)
