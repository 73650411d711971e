"""Real-Time Chunking's soft mask (arXiv 2506.07339)."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

Schedule = Literal["exp", "linear", "ones", "zeros"]


def prefix_weights(delay: int, overlap_end: int, horizon: int, schedule: Schedule = "exp") -> NDArray[np.float64]:
    """How firmly each new row is pulled to the old plan: fully before `delay`, not at all from `overlap_end`.

    With delay 2, overlap end 6 and horizon 8:

        exp     1  1  .57  .29  .11  .03  0  0
        linear  1  1  .8   .6   .4   .2   0  0
        ones    1  1  1    1    1    1    0  0
        zeros   1  1  0    0    0    0    0  0
    """
    if schedule not in get_args(Schedule):
        raise ValueError(f"unknown schedule {schedule!r} (valid: {', '.join(get_args(Schedule))})")
    rows = np.arange(horizon)
    frozen = min(delay, overlap_end)
    c = np.clip((overlap_end - rows) / (overlap_end - frozen + 1), 0, 1)
    weights = {"exp": c * np.expm1(c) / np.expm1(1), "linear": c, "ones": c > 0, "zeros": rows < frozen}
    return np.asarray(weights[schedule], np.float64)
