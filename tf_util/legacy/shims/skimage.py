"""Reports the default of scikit-image that has changed what old agents see."""

from __future__ import annotations

from typing import Any, Callable

from tf_util.legacy.errors import announce
from tf_util.legacy.imports.library import Library
from tf_util.legacy.shims import calls


def _patch(transform: Any) -> None:
    @calls.override(transform, "resize rescale")
    def resize(plain: Callable[..., Any], image: Any, *args: Any, **kwargs: Any) -> Any:
        result = plain(image, *args, **kwargs)
        if "anti_aliasing" not in kwargs and result.size < getattr(image, "size", 0):
            announce(
                "skimage.transform blurs an image before shrinking it, as it has since April 2019. "
                "An agent that was trained earlier may need `anti_aliasing=False` to play well."
            )
        return result


LIBRARY = Library("skimage", patches={"skimage.transform": _patch})
