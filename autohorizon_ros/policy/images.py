"""The resize rules. They need no JAX, so the observer can apply one before the frames cross the network."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

LETTERBOX = "letterbox_pil_bilinear"
AS_THEY_ARE = "none"  # the policy resizes, in a way that no 8-bit picture could carry or that we do not know


def letterbox(picture: NDArray[np.uint8], size: int) -> NDArray[np.uint8]:
    """Fit an RGB picture into a black square, pixel for pixel as openpi does."""
    if picture.shape[:2] == (size, size):
        return picture
    rows, columns = _placement(picture, size)
    square = np.zeros((size, size, 3), np.uint8)
    shape = columns.stop - columns.start, rows.stop - rows.start
    square[rows, columns] = np.asarray(Image.fromarray(picture).resize(shape, Image.Resampling.BILINEAR))
    return square


def lerobot_letterbox(picture: NDArray[np.uint8], size: int, border: float) -> NDArray[np.float32]:
    """As LeRobot does: torch's bilinear rule, which does not antialias, and no rounding. Pixels stay from 0 to 255."""
    spans = _placement(picture, size)
    resized = picture
    for axis, span in enumerate(spans):
        before, after = picture.shape[axis], span.stop - span.start
        at = ((np.arange(after, dtype=np.float32) + 0.5) * np.float32(before / after) - 0.5).clip(min=0)
        low = at.astype(int)
        share = np.expand_dims(at - low, (1, 2) if axis == 0 else (0, 2)).astype(np.float32)
        resized = resized.take(low, axis) * (1 - share) + resized.take(low + 1, axis, mode="clip") * share
    square = np.full((size, size, 3), border, np.float32)
    square[spans] = resized
    return square


def _placement(picture: NDArray[np.uint8], size: int) -> tuple[slice, slice]:
    shrink = max(picture.shape[:2]) / size
    # Both libraries truncate here, where PIL's own ImageOps.pad would round.
    height, width = (max(int(length / shrink), 1) for length in picture.shape[:2])
    top, left = (size - height) // 2, (size - width) // 2
    return slice(top, top + height), slice(left, left + width)
