"""The names and arguments that SciPy has removed since 1.2."""

from tf_util.legacy.imports.library import Library, deferred
from tf_util.legacy.imports.parts import Part
from tf_util.legacy.shims import pillow

SCIPY = Part("scipy", "SciPy", requirements={"scipy": "scipy"})

_PATCHED = "integrate linalg misc ndimage signal sparse sparse.linalg spatial stats".split()
_IMAGE_FUNCTIONS = "fromimage imfilter imread imresize imrotate imsave toimage".split()

LIBRARY = Library(
    "scipy",
    patches={
        "scipy": deferred(f"{__name__}.names:patch_root"),
        **{
            f"scipy.{name}": deferred(f"{__name__}.names:patch_{name.replace('.', '_')}")
            for name in _PATCHED
        },
    },
    modules={"scipy.misc": lambda module: None},
    parts=[SCIPY],
    needs={
        "scipy": SCIPY,
        "scipy.ndimage.imread": pillow.PILLOW,
        **{f"scipy.misc.{name}": pillow.PILLOW for name in _IMAGE_FUNCTIONS},
    },
    refused={
        "scipy.misc.ascent": "Use scipy.datasets.ascent",
        "scipy.misc.electrocardiogram": "Use scipy.datasets.electrocardiogram",
        "scipy.misc.face": "Use scipy.datasets.face",
        "scipy.misc.imshow": "Use matplotlib.pyplot.imshow",
    },
)
