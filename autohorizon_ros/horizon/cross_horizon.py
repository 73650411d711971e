"""The consensus rule of Mixture of Horizons (arXiv 2511.19433), as the authors' code has it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from autohorizon_ros.horizon.selection import Horizon

METHOD = "consensus"
UPSTREAM_COMMIT = "e8597d5"
RATIO, MIN_STEPS, MIN_ACTIVE = 1.1, 5, 5  # the paper's constants


def consensus(
    disagreement: ArrayLike,
    horizons: Sequence[int],
    ratio: float = RATIO,
    min_steps: int = MIN_STEPS,
    min_active: int = MIN_ACTIVE,
) -> Horizon:
    """Trust rows while the branches agree, given their `disagreement` (H,) and their lengths.

    From row `min_steps` on, stop where the disagreement reaches `ratio` times its mean over the rows before
    `min_steps`, or where no more than `min_active` branches are left.
    """
    spread = np.asarray(disagreement, np.float32)
    if spread.shape != (max(horizons),) or not np.isfinite(spread).all():
        raise ValueError(f"disagreement must be {max(horizons)} finite numbers, one for each row")
    if not 1 <= min_steps <= len(spread):
        raise ValueError(f"min_steps must be from 1 to {len(spread)}, not {min_steps}")
    rows = np.arange(len(spread))
    active = (rows[:, None] < np.asarray(horizons)).sum(axis=1)
    stops = (rows >= min_steps) & ((active <= min_active) | (spread >= ratio * spread[:min_steps].mean()))
    return Horizon(
        steps=int(stops.argmax()) if stops.any() else len(spread),
        method=METHOD,
        settings={"ratio": ratio, "min_steps": min_steps, "min_active": min_active},
        official=(ratio, min_steps, min_active) == (RATIO, MIN_STEPS, MIN_ACTIVE),
        upstream_commit=UPSTREAM_COMMIT,
    )
