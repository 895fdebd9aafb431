"""What notebooks need."""

from tf_util.legacy.imports.library import Library
from tf_util.legacy.imports.parts import Part

NOTEBOOKS = Part("notebooks", "IPython", requirements={"IPython": "ipython"})
KERNEL = Part("kernel", "Jupyter's Python kernel", requirements={"ipykernel": "ipykernel"})

LIBRARY = Library("jupyter", parts=[NOTEBOOKS, KERNEL], needs={"IPython": NOTEBOOKS})
