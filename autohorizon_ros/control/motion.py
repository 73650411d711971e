"""The motion of one run, from a measured pose: turns rows into limited trajectories.

A plan goes out a little at a time, each piece with a braking tail. So the work for one message does not grow with the
chunk or with a slow speed scale, and the arms never run far without the executor.
"""

import dataclasses
import itertools
import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.control import faults
from autohorizon_ros.control.limiter import Limiter
from autohorizon_ros.control.plan import Plan, pace
from autohorizon_ros.control.robot import Robot, Vector
from autohorizon_ros.control.timeline import Timeline, Trajectory

# Seconds of a plan that a controller holds beyond the delivery margin, before its braking tail.
MOST_AHEAD = 0.5
LEAST_AHEAD = 0.3
FIRST_AHEAD = 0.34  # so that a new chunk gets out sooner

Command = tuple[Plan, Trajectory]


class Motion:
    def __init__(self, pose: Vector, robot: Robot, rate: float, clock: Callable[[], float]) -> None:
        limits, timing = robot.limits, robot.timing
        self._limits, self._period, self._row_rate = limits, timing.period, rate * timing.speed_scale
        self._limiter = Limiter(limits, timing.period)
        self._unsent = False  # whether the plan goes on beyond what the controllers have
        self.timeline = Timeline(pose, robot, clock)

    @property
    def rests_from(self) -> float:
        return math.inf if self._unsent else self.timeline.rests_from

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
    ) -> Command:
        """Go on from row `first` at full speed or, if it is None, set off from rest."""
        knot = self.timeline.last_fixed_knot(now)
        state = self.timeline.state(knot)
        skipped = int(np.clip(first or 0, 0, len(rows) - 1))
        faults.check_range("the chunk", rows[skipped:], self._limits)
        faults.check_gap("the chunk's first row", rows[skipped], state[0], self._limits)
        clock, reference = pace(rows, first or 0, state[0], first is None, self._limits, self._row_rate, self._period)
        timing = self.next_change(now), self._period, self._row_rate
        self._plan = Plan(request_id, *timing, rows, selected, overridden, clock, np.zeros(1))
        self._reference, self._upcoming = reference, self._limiter.follow(state, reference)
        self._knot, self._states = knot, [state]  # at that knot and after
        self._sent = 0  # the index of the last of them that the controllers have
        return self._send(now, FIRST_AHEAD)

    def brake(self, now: float) -> Command:
        """Braking can cut a corner. If that would leave the workspace, stay on the checked path a little longer."""
        knot = self.timeline.last_fixed_knot(now)
        while self.timeline.time(knot) < self.timeline.rests_from:
            with suppress(faults.Fault):
                return self._brake(now, knot, emergency=False)
            knot += 1
        return self._brake(now, knot, emergency=False)

    def brake_at_once(self, now: float) -> Command:
        return self._brake(now, self.timeline.last_fixed_knot(now), emergency=True)

    def _brake(self, now: float, knot: int, emergency: bool) -> Command:
        self._unsent = False
        states = self._limiter.brake(self.timeline.state(knot))
        no_rows, still = np.empty((0, len(self._limits.names))), np.zeros(len(states) + 1)
        plan = Plan(0, self.timeline.time(knot), self._period, self._row_rate, no_rows, 0, False, still, still)
        return plan, self.timeline.replace(now, knot, states, emergency=emergency)

    def refill(self, now: float) -> Command | None:
        """The next piece of the running plan, if it is due."""
        if not self._unsent:
            return None
        if self._knot + self._sent - self.timeline.last_fixed_knot(now) < LEAST_AHEAD / self._period:
            return self._send(now, MOST_AHEAD)
        self._track(self._furthest(now, MOST_AHEAD) + 2)  # a little in each tick, so that none is long
        return None

    def commands(self, times: Vector) -> NDArray[np.float64]:
        """What the running plan commands at `times`, after the limits."""
        ticks = (times - self._plan.start) / self._period
        self._track(math.ceil(ticks.max()))
        channels = np.array(self._states)[:, 0].T
        return np.transpose([np.interp(ticks, np.arange(len(channel)), channel) for channel in channels])

    def _track(self, index: int) -> None:
        self._states += itertools.islice(self._upcoming, max(index + 1 - len(self._states), 0))

    def _furthest(self, now: float, ahead: float) -> int:
        return self.timeline.last_fixed_knot(now) - self._knot + round(ahead / self._period)

    def _send(self, now: float, ahead: float) -> Command:
        last = self._furthest(now, ahead)
        self._track(last + 1)
        states, unsent = np.array(self._states[: last + 1]), len(self._states) > last + 1
        piece = np.concatenate([states[self._sent + 1 :], self._limiter.brake(states[-1]) if unsent else states[:0]])
        trajectory = self.timeline.replace(now, self._knot + self._sent, piece)
        self._sent, self._unsent = len(states) - 1, unsent
        deviation = np.abs(states[:, 0] - self._reference.take(np.arange(len(states)), 0, mode="clip")).max(axis=1)
        clock = self._plan.clock.take(np.arange(max(len(self._plan.clock), len(states))), mode="clip")
        return dataclasses.replace(self._plan, clock=clock, deviation=deviation), trajectory
