"""The resize rule. It needs no JAX, so the observer applies it before the frames cross the network."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

LETTERBOX = "letterbox_pil_bilinear"


def letterbox(picture: NDArray[np.uint8], size: int) -> NDArray[np.uint8]:
    """Fit an RGB picture into a black square, pixel for pixel as openpi does."""
    height, width, _ = picture.shape
    if height == width == size:
        return picture
    shrink = max(height, width) / size
    # openpi truncates here, where PIL's own ImageOps.pad would round.
    height, width = max(int(height / shrink), 1), max(int(width / shrink), 1)
    top, left = (size - height) // 2, (size - width) // 2
    square = np.zeros((size, size, 3), np.uint8)
    resized = Image.fromarray(picture).resize((width, height), Image.Resampling.BILINEAR)
    square[top : top + height, left : left + width] = np.asarray(resized)
    return square
