"""The image functions of `scipy.misc`, on Pillow.

Each stretches an array that is not uint8 to 0..255, from its own minimum to its own maximum.
"""

from __future__ import annotations

import numbers
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from PIL.Image import Image

# Pillow's numbers for its filters.
_RESAMPLING = {"nearest": 0, "lanczos": 1, "bilinear": 2, "bicubic": 3, "cubic": 3}
_MODES = {3: ("RGB", "YCbCr"), 4: ("RGBA", "CMYK")}


def bytescale(
    data: np.ndarray, cmin: Any = None, cmax: Any = None, high: int = 255, low: int = 0
) -> np.ndarray:
    """Maps `cmin..cmax` to the bytes `low..high`, and leaves uint8 as it is."""
    if data.dtype == np.uint8:
        return data
    cmin, cmax = _limits(data, cmin, cmax)
    if not 0 <= low <= high <= 255 or cmax < cmin:
        raise ValueError("bytescale needs 0 <= low <= high <= 255, and cmin <= cmax.")
    scaled = (data - cmin) * (float(high - low) / ((cmax - cmin) or 1)) + low
    return (np.clip(scaled, low, high) + 0.5).astype(np.uint8)


def toimage(
    arr: Any,
    high: int = 255,
    low: int = 0,
    cmin: Any = None,
    cmax: Any = None,
    pal: Any = None,
    mode: str | None = None,
    channel_axis: int | None = None,
) -> Image:
    """Returns a Pillow image of `[height, width]`, or of that with an axis of 3 or 4 channels."""
    data = np.asarray(arr)
    has_channels = data.ndim == 3 and bool({3, 4} & set(data.shape))
    if np.iscomplexobj(data) or not (data.ndim == 2 or has_channels):
        raise ValueError(f"An array of {data.dtype} and shape {data.shape} is not an image.")
    if has_channels:
        if channel_axis is None:  # The first that fits, even if the last does too.
            channel_axis = data.shape.index(3 if 3 in data.shape else 4)
        data = np.moveaxis(data, channel_axis, 2)
        modes = _MODES.get(data.shape[2], ())
        if not modes or mode not in (None, *modes):
            raise ValueError(f"Mode {mode!r} does not fit {data.shape[2]} channels.")
        return _image(mode or modes[0], bytescale(data, cmin, cmax, high, low))
    if mode == "F":
        return _image(mode, data.astype(np.float32))
    if mode == "I":
        cmin, cmax = _limits(data, cmin, cmax)
        scaled = (data * 1.0 - cmin) * (high - low) / (cmax - cmin) + low
        return _image(mode, scaled.astype(np.uint32))
    if mode == "1":
        return _image(mode, data > high)
    if mode not in (None, "L", "P"):
        raise ValueError(f"Mode {mode!r} does not fit an array with no channels.")
    image = _image("L", bytescale(data, cmin, cmax, high, low))
    if pal is not None or mode == "P":
        palette = np.repeat(np.arange(256), 3) if pal is None else pal
        image.putpalette(np.asarray(palette, np.uint8).tobytes())
    return image


def fromimage(im: Image, flatten: bool = False, mode: str | None = None) -> np.ndarray:
    """Returns a Pillow image's pixels. `flatten` gives one float32 grey level for each."""
    if mode is None and im.mode == "P":
        mode = "RGBA" if "transparency" in im.info else "RGB"
    if mode not in (None, im.mode):
        im = im.convert(mode)
    if flatten or im.mode == "1":
        im = im.convert("F" if flatten else "L")
    return np.array(im)


def imread(name: Any, flatten: bool = False, mode: str | None = None) -> np.ndarray:
    """Returns the pixels of an image file."""
    from PIL import Image

    return fromimage(Image.open(name), flatten, mode)


def imsave(name: Any, arr: Any, format: str | None = None) -> None:
    """Writes `[height, width]` or `[height, width, channels]` to an image file."""
    toimage(arr, channel_axis=2).save(name, format)


def imresize(arr: Any, size: Any, interp: str = "bilinear", mode: str | None = None) -> np.ndarray:
    """Resizes to `(height, width)`, by a percentage (an int) or by a fraction (a float)."""
    image = toimage(arr, mode=mode)
    if isinstance(size, numbers.Real):
        factor = float(size) / (100 if isinstance(size, numbers.Integral) else 1)
        size = (image.height * factor, image.width * factor)
    return fromimage(image.resize((int(size[1]), int(size[0])), _RESAMPLING[interp]))


def imrotate(arr: Any, angle: float, interp: str = "bilinear") -> np.ndarray:
    """Rotates anticlockwise by `angle` degrees, and keeps the size."""
    resampling: Any = _RESAMPLING[interp]
    return fromimage(toimage(arr).rotate(angle, resampling))


def imfilter(arr: Any, ftype: str) -> np.ndarray:
    """Applies one of Pillow's fixed filters, such as `"blur"` or `"find_edges"`."""
    from PIL import ImageFilter

    if not hasattr(ImageFilter, ftype.upper()):
        raise ValueError(f"Unknown filter type {ftype!r}.")
    return fromimage(toimage(arr).filter(getattr(ImageFilter, ftype.upper())))


def _limits(data: np.ndarray, cmin: Any, cmax: Any) -> tuple[Any, Any]:
    return data.min() if cmin is None else cmin, data.max() if cmax is None else cmax


def _image(mode: str, pixels: np.ndarray) -> Image:
    from PIL import Image

    return Image.frombytes(mode, (pixels.shape[1], pixels.shape[0]), pixels.tobytes())
