"""The names that SciPy has removed."""

from tf_util.legacy.imports.library import Library

LIBRARY = Library(
    "scipy",
    refused={
        "scipy.misc.imread": "Use imageio.imread",
        "scipy.misc.imresize": "Use PIL.Image.resize or cv2.resize",
        "scipy.misc.imsave": "Use imageio.imwrite",
        "scipy.misc.logsumexp": "Use scipy.special.logsumexp",
    },
)
