"""AutoHorizon's two-way soft pointer (arXiv 2602.21445)."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from autohorizon_ros.horizon.selection import Horizon

METHOD = "soft_pointer"
UPSTREAM_COMMIT = "c7504f1"
ATTENTION_STEP = 3  # the rule reads the attention of this denoising step, counted from 1
HOLD_THR, MAX_ENTROPY_Q, RUN_LEN = 0.3, 0.9, 1  # the official constants
EPSILON = 1e-12

Stitching = Literal["code", "paper"]


def soft_pointer(
    attention: ArrayLike,
    hold_thr: float = HOLD_THR,
    max_entropy_q: float = MAX_ENTROPY_Q,
    run_len: int = RUN_LEN,
    stitching: Stitching = "code",
) -> Horizon:
    """Select a horizon from action-to-action `attention` (H, H), whose rows need not sum to one.

    A pointer follows the keys that successive rows attend to, and stops where it no longer advances. Run from
    both ends, it gives a forward and a backward count. If they cover the chunk, all of it is trusted; otherwise
    the forward count is. The authors' code measures the backward count from the chunk's start and their paper
    from its end, which `stitching` chooses between.
    """
    weights = np.asarray(attention, np.float32)
    if weights.ndim != 2 or not 0 < len(weights) == weights.shape[1]:
        raise ValueError(f"attention must be a square matrix, not of shape {weights.shape}")
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError("attention must be finite and not negative")
    rows = len(weights)
    if not 1 <= run_len <= rows:
        raise ValueError(f"run_len must be from 1 to {rows}, not {run_len}")
    if stitching not in ("code", "paper"):
        raise ValueError(f"stitching must be 'code' or 'paper', not {stitching!r}")
    weights = _normalised(weights)
    (ahead, pointer), (behind, mirrored) = (
        _reach(w, hold_thr, max_entropy_q, run_len) for w in (weights, weights[::-1, ::-1])
    )
    joined = True
    if stitching == "code":
        behind = rows - 1 - behind
        joined = bool((rows - 1 - mirrored[::-1] - pointer <= 1).any())  # fails only where rows are all zero
    forward, backward = (int(np.clip(np.floor(reach) + 1, 1, rows)) for reach in (ahead, behind))
    return Horizon(
        steps=rows if joined and forward + backward >= rows else forward,
        method=METHOD if stitching == "code" else f"{METHOD}_paper",
        settings={"hold_thr": hold_thr, "max_entropy_q": max_entropy_q, "run_len": run_len},
        official=(hold_thr, max_entropy_q, run_len, stitching) == (HOLD_THR, MAX_ENTROPY_Q, RUN_LEN, "code"),
        upstream_commit=UPSTREAM_COMMIT,
        forward=forward,
        backward=backward,
        attention_step=ATTENTION_STEP,
    )


def _normalised(weights: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(weights / (weights.sum(axis=1, keepdims=True) + EPSILON))


def _reach(
    weights: NDArray[np.float32], hold_thr: float, max_entropy_q: float, run_len: int
) -> tuple[float, NDArray[np.float32]]:
    """The key at which the pointer first stalls on rows of low enough entropy, and the pointer at every row."""
    p = _normalised(weights)
    pointer = np.maximum.accumulate((p * np.arange(len(p), dtype=np.float32)).sum(axis=1))
    p = np.maximum(p, EPSILON)
    entropy = -(p * np.log(p)).sum(axis=1)  # only its order matters, so it needs no 1 / ln H
    reliable = entropy <= np.quantile(entropy, min(max_entropy_q, 0.999))
    holds = reliable & (np.diff(pointer, prepend=np.float32(0)) < hold_thr)
    runs = np.lib.stride_tricks.sliding_window_view(holds, run_len).all(axis=1)
    return float(pointer[runs.argmax() if runs.any() else -1]), pointer
