"""Rows for the slow moves that need no policy."""

import math

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.control.robot import Limits, Timing, Vector

ROW_RATE = 20.0  # 1/s
SPEED_SHARE = 0.25  # of the velocity limits, unless the speed scale is lower still
NUDGE = 0.1  # rad, or of a gripper's range
NUDGE_SECONDS = 1.0  # for one joint, there and back


def _speed(limits: Limits, timing: Timing) -> Vector:
    return limits.velocity * min(SPEED_SHARE, timing.speed_scale)


def ramp(waypoints: list[Vector], limits: Limits, timing: Timing, row_rate: float = ROW_RATE) -> NDArray[np.float64]:
    """Straight in joint space through the `waypoints`, resting briefly at each."""
    rows = [waypoints[0][None]]
    for goal in waypoints[1:]:
        seconds = (np.abs(goal - rows[-1][-1]) / _speed(limits, timing)).max()
        rows += [np.linspace(rows[-1][-1], goal, math.ceil(seconds * row_rate) + 1), np.tile(goal, (4, 1))]
    return np.concatenate(rows)


def longest_ramp(limits: Limits, timing: Timing) -> float:
    """Seconds, from one end of every range to the other."""
    return float(((limits.upper - limits.lower) / _speed(limits, timing)).max())


def nudges(pose: Vector, limits: Limits, timing: Timing) -> NDArray[np.float64]:
    """Each joint in turn goes a little toward the middle of its range, and back. So swapped joints show."""
    sizes = NUDGE * np.where(limits.grippers, limits.upper - limits.lower, 1.0)
    offsets = np.diag(np.where(pose > (limits.lower + limits.upper) / 2, -sizes, sizes))
    seconds = np.maximum(NUDGE_SECONDS, np.pi * sizes / _speed(limits, timing))
    bumps = [np.sin(np.linspace(0, np.pi, math.ceil(duration * ROW_RATE) + 1)) ** 2 for duration in seconds]
    return np.concatenate([pose + np.outer(bump, offset) for bump, offset in zip(bumps, offsets, strict=True)])
