"""A plan maps time to a fractional row of one chunk."""

import math
from dataclasses import dataclass

import numpy as np
import ruckig
from numpy.typing import NDArray

from autohorizon_ros.control.robot import Limits, Vector

# Shares of the limits that easing and the lead-in use; the rest is left for tracking.
EASE_ACCELERATION = 0.7
LEAD_IN_VELOCITY = 0.6
EASE_ROWS = 4  # the speed at either end is judged over this many rows
MAX_EASE_SECONDS = 0.5


@dataclass(frozen=True)
class Plan:
    """In force from `start` until the next plan's start. A plan without rows brakes."""

    request_id: int
    start: float
    period: float
    row_rate: float  # rows per second at full speed
    rows: NDArray[np.float64]  # (count, joints) that may run, before the limits
    selected: int  # how many of them were trusted; 0 if the strategy trusts no particular number
    overridden: bool  # the delay makes this plan run on beyond those
    clock: Vector  # the row at each period from `start`, until the command rests; negative while leading in
    deviation: Vector  # at the same times, as far as sent: the most by which a limit moves a joint off its row

    def row_at(self, time: float) -> float:
        return float(np.interp((time - self.start) / self.period, np.arange(len(self.clock)), self.clock))

    def time_of(self, rows: NDArray[np.int_]) -> Vector:
        moving = self.clock[: self.clock.argmax() + 1]
        return np.asarray(self.start + self.period * np.interp(rows, moving, np.arange(len(moving))))


def pace(
    rows: NDArray[np.float64],
    first: float,
    command: Vector,
    from_rest: bool,
    limits: Limits,
    row_rate: float,
    period: float,
) -> tuple[Vector, NDArray[np.float64]]:
    """The row and the position at each period, from row `first` until slowing into the last.

    Time is stretched for all joints together, so the path keeps its shape. `from_rest` starts at `command`, leads
    in to row 0 and speeds up gently.
    """
    indices, path = np.arange(len(rows), dtype=float), rows
    if from_rest:
        first = -max(float(np.max(np.abs(rows[0] - command) / limits.velocity)) / LEAD_IN_VELOCITY * row_rate, 1.0)
    if first < 0:
        indices, path = np.append(first, indices), np.vstack([command, rows])
    clock = np.array([min(first, indices[-1])])
    if first < indices[-1]:
        # The seconds that each stretch of the path needs between rest and full speed.
        slopes = np.abs(np.diff(path, axis=0)) / np.diff(indices)[:, None]
        ramps = (slopes * row_rate / (EASE_ACCELERATION * limits.acceleration)).max(axis=1)
        ease_in, ease_out = np.clip([ramps[:EASE_ROWS].max(), ramps[-EASE_ROWS:].max()], period, MAX_EASE_SECONDS)
        # With few rows left, stop on the last all the same; the limiter deals with the rest.
        ease_out = ease_out if from_rest else min(ease_out, (indices[-1] - first) / row_rate)
        clock = _trapezoid(first, indices[-1], from_rest, row_rate, ease_in, ease_out, period)
    return clock, np.transpose([np.interp(clock, indices, channel) for channel in path.T])


def _trapezoid(
    first: float, last: float, from_rest: bool, rate: float, ease_in: float, ease_out: float, period: float
) -> Vector:
    request, motion = ruckig.InputParameter(1), ruckig.Trajectory(1)
    request.current_position, request.current_velocity = [first], [0.0 if from_rest else rate]
    request.target_position, request.max_velocity = [last], [rate]
    request.max_acceleration, request.min_acceleration = [rate / ease_in], [-rate / ease_out]
    ruckig.Ruckig(1).calculate(request, motion)
    count = math.ceil(motion.duration / period)
    return np.minimum([*(motion.at_time(k * period)[0][0] for k in range(count)), last], last)
