"""Pickles each function of functions.txt, and records what it returns. Python 3.4 can run this.

Usage: python write_functions.py (cloudpickle | dill) FILE
"""

import builtins
import copy
import importlib
import os
import pickle
import sys


def sections():
    with open(os.path.join(os.path.dirname(__file__), "functions.txt"), encoding="utf-8") as file:
        return [section.split("\n", 1) for section in file.read().split("\n### ")[1:]]


def show(value):
    """Like `repr`, but the same for any order of a set or a dictionary."""
    if isinstance(value, dict):
        return "{" + ", ".join(sorted(map(show, value.items()))) + "}"
    if isinstance(value, (list, tuple, set)):
        items = sorted(map(show, value)) if isinstance(value, set) else map(show, value)
        return type(value).__name__ + "(" + ", ".join(items) + ")"
    return repr(value)


def outcomes(function, calls):
    found = []
    for arguments in copy.deepcopy(calls):
        try:
            found.append(show(function(*arguments)))
        except Exception as error:
            found.append("raises " + type(error).__name__)
    return found


def main(pickler, path):
    saved = {}
    for name, source in sections():
        # Old releases save a class by value only if it is in `__main__`.
        module = "__main__" if "class " in source else "gone_module"
        namespace = {"__name__": module, "__builtins__": builtins}
        try:
            exec(compile(source, "/old/project/train.py", "exec"), namespace)
        except SyntaxError:
            continue
        function, calls = namespace.pop("f"), namespace.pop("CALLS")
        namespace.pop("make", None)
        try:
            data = pickler.dumps(function)
            again = outcomes(pickler.loads(data), calls)
        except Exception:
            again = None
        expected = outcomes(function, calls)
        if again == expected:  # Otherwise this release could not save it for its own Python.
            saved[name] = data, calls, expected
    with open(path, "wb") as file:
        pickle.dump(saved, file, 3)


if __name__ == "__main__":
    main(importlib.import_module(sys.argv[1]), sys.argv[2])
