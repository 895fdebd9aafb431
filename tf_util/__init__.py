"""The successor to every `tf_util.py`: `import tf_util as U`.

`__init__.pyi` lists the public names. Each loads on first use, so importing this package
neither loads TensorFlow nor changes its state.
"""

from typing import Any

import lazy_loader

_load, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)

# A star import must not shadow the builtins or the `copy` module, which old trainers go on to use.
__all__ = [name for name in _names if name not in {"sum", "max", "min", "eval", "copy"}]


def __getattr__(name: str) -> Any:
    value = globals()[name] = _load(name)
    return value
