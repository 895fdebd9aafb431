"""The parts of a training script: `import tf_util.experiments as X`.

`__init__.pyi` lists the public names. Each loads on first use, so a script can define and parse
its flags without loading TensorFlow.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
