"""The motion of one run, from a measured pose: turns rows into limited trajectories."""

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.control import faults
from autohorizon_ros.control.limiter import Limiter
from autohorizon_ros.control.plan import Plan, pace
from autohorizon_ros.control.robot import Limits, Timing, Vector
from autohorizon_ros.control.timeline import Timeline, Trajectory


class Motion:
    def __init__(self, now: float, pose: Vector, limits: Limits, timing: Timing, rate: float) -> None:
        self._limits, self._period, self._row_rate = limits, timing.period, rate * timing.speed_scale
        self._limiter = Limiter(limits, timing.period)
        self.timeline = Timeline(now, pose, limits, timing)

    def next_change(self, now: float) -> float:
        """When a plan made `now` starts."""
        return self.timeline.time(self.timeline.last_fixed_knot(now))

    def run(
        self,
        now: float,
        request_id: int,
        rows: NDArray[np.float64],
        first: float | None,
        selected: int,
        overridden: bool,
    ) -> tuple[Plan, Trajectory]:
        """Go on from row `first` at full speed or, if it is None, set off from rest."""
        state = self.timeline.state(self.timeline.last_fixed_knot(now))
        skipped = int(np.clip(first or 0, 0, len(rows) - 1))
        faults.check_range("the chunk", rows[skipped:], self._limits)
        faults.check_gap("the chunk's first row", rows[skipped], state[0], self._limits)
        clock, reference = pace(rows, first or 0, state[0], first is None, self._limits, self._row_rate, self._period)
        states = self._limiter.follow(state, reference)
        trajectory = self.timeline.replace(now, states)
        ticks = np.arange(len(states) + 1)
        deviation = np.abs(np.vstack([state[0], states[:, 0]]) - reference.take(ticks, 0, mode="clip")).max(axis=1)
        timing = self.next_change(now), self._period, self._row_rate
        plan = Plan(request_id, *timing, rows, selected, overridden, clock.take(ticks, mode="clip"), deviation)
        return plan, trajectory

    def brake(self, now: float) -> tuple[Plan, Trajectory]:
        states = self._limiter.brake(self.timeline.state(self.timeline.last_fixed_knot(now)))
        trajectory = self.timeline.replace(now, states)
        no_rows, still = np.empty((0, len(self._limits.names))), np.zeros(len(states) + 1)
        return Plan(0, self.next_change(now), self._period, self._row_rate, no_rows, 0, False, still, still), trajectory
