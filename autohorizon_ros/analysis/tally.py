"""Reduces the plans of one episode, from a bag or from virtual time, to the counts that the metrics need."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from autohorizon_ros.control.plan import Plan
from autohorizon_ros.control.robot import Vector

LIMITED = 0.01  # a smaller change by a limit does not count
ROUNDING = 1e-6  # rows
STAMP_ROUNDING = 1e-4  # rows: a plan begins at a row found from the time of day, whose resolution is 0.2 µs


@dataclass
class Tally:
    success: bool | None  # None without a verdict
    seconds: float
    calls: int
    fault: str = ""
    ticks: int = 0  # from the first commanded row to the end
    held_ticks: int = 0
    braking_ticks: int = 0  # held, but not at rest
    limited_ticks: int = 0
    overrun_rows: int = 0
    overridden: int = 0  # chunks
    selected: list[int] = field(default_factory=list)  # per chunk that had a horizon
    executed: list[int] = field(default_factory=list)  # rows, per chunk
    seam_accels: list[float] = field(default_factory=list)  # rad/s²
    chunk_accels: list[float] = field(default_factory=list)


def tally(
    plans: Sequence[Plan], arms: ArrayLike, start: float, end: float, success: bool | None, calls: int, fault: str
) -> Tally:
    """`arms` marks the joints that are no grippers, which have another unit and are meant to move abruptly."""
    result = Tally(success, end - start, calls, fault)
    pieces = []
    for plan, clock in clocks(plans, end):
        ticks = np.arange(len(clock))
        counted = (result.ticks > 0) | ((clock[:-1] >= 0) & (len(plan.rows) > 0))
        held = counted & is_held(plan, clock)
        result.ticks += int(counted.sum())
        result.held_ticks += int(held.sum())
        result.braking_ticks += int((held & (ticks[1:] < len(plan.clock))).sum())
        result.limited_ticks += int((counted & (plan.deviation.take(ticks[:-1], mode="clip") > LIMITED)).sum())
        if len(plan.rows):
            first, stop = rows_run(plan, clock)
            pieces.append(plan.rows[first:stop] * plan.row_rate**2)
            result.executed.append(stop - first)
            result.overridden += plan.overridden
            if plan.selected:
                result.selected.append(plan.selected)
                result.overrun_rows += max(stop - max(first, plan.selected), 0)
    result.seam_accels, result.chunk_accels = _accelerations(
        [piece[:, np.asarray(arms)] for piece in pieces if len(piece)]
    )
    return result


def clocks(plans: Sequence[Plan], end: float) -> Iterator[tuple[Plan, Vector]]:
    """Each plan in its last version, with its row at every tick for as long as it was in force."""
    plans = list({plan.start: plan for plan in plans if plan.start < end}.values())
    for plan, until in zip(plans, [*(plan.start for plan in plans[1:]), end], strict=False):
        yield plan, plan.clock.take(np.arange(round((until - plan.start) / plan.period) + 1), mode="clip")


def is_held(plan: Plan, clock: Vector) -> NDArray[np.bool_]:
    """For each step of the `clock`, whether it leads in, is slowed or stands still."""
    return np.asarray((clock[:-1] < 0) | (np.diff(clock) < plan.row_rate * plan.period - ROUNDING))


def rows_run(plan: Plan, clock: Vector) -> tuple[int, int]:
    """The first, and the one after the last."""
    first, stop = (max(math.ceil(row - STAMP_ROUNDING), 0) for row in clock[[0, -1]])
    return first, stop + bool(clock[-1] >= len(plan.rows) - 1)


def _accelerations(pieces: list[NDArray[np.float64]]) -> tuple[list[float], list[float]]:
    """For each step between two rows, the larger of the second differences that span it: at seams, and elsewhere."""
    owners = np.repeat(np.arange(len(pieces)), [len(piece) for piece in pieces])
    if len(owners) < 4:
        return [], []
    second = np.abs(np.diff(np.concatenate(pieces), 2, axis=0)).max(axis=1)
    steps = np.maximum(second[:-1], second[1:]).round(2)
    return steps[owners[1:-2] != owners[2:-1]].tolist(), steps[owners[:-3] == owners[3:]].tolist()
