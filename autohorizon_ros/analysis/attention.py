"""A chunk's attention as a picture."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def attention_levels(chunk: Any) -> NDArray[np.uint8]:
    """(rows, rows) of an ActionChunk, from 0 to 255. Each row sums to one first, as it does for the soft pointer."""
    weights = np.reshape(chunk.attention, (chunk.rows, chunk.rows))
    shares = np.nan_to_num(weights / (weights.sum(axis=1, keepdims=True) + 1e-12))
    return np.asarray(255 * shares / (shares.max() + 1e-12), np.uint8)
