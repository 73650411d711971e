"""The resize rules. They need no JAX, so the observer can apply one before the frames cross the network."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

LETTERBOX = "letterbox_pil_bilinear"
AS_THEY_ARE = "none"  # the policy resizes, in a way that no 8-bit picture could carry or that we do not know
LARGE = 400_000  # bytes; a smaller picture is resized faster than a thread wakes

_THREADS = ThreadPoolExecutor(4)


def letterbox(picture: NDArray[np.uint8], size: int) -> NDArray[np.uint8]:
    """Fit an RGB picture into a black square, pixel for pixel as openpi does."""
    if picture.shape[:2] == (size, size):
        return picture
    rows, columns = _placement(picture, size)
    square = np.zeros((size, size, 3), np.uint8)
    shape = columns.stop - columns.start, rows.stop - rows.start
    square[rows, columns] = np.asarray(Image.fromarray(picture).resize(shape, Image.Resampling.BILINEAR))
    return square


def each(
    resize: Callable[[NDArray[np.uint8]], NDArray[Any]], pictures: Sequence[NDArray[np.uint8]]
) -> list[NDArray[Any]]:
    """Large pictures are resized side by side: PIL and numpy release the GIL."""
    others = [_THREADS.submit(resize, picture) if picture.size > LARGE else None for picture in pictures[1:]]
    return [
        future.result() if future else resize(picture)
        for future, picture in zip([None, *others], pictures, strict=True)
    ]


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
