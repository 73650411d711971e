"""One absolute timeline of commands for all joints.

The limiter's positions are not sent as they are: a controller's cubics between them would exceed the limits.
They serve as the control points of a uniform cubic B-spline. Its velocity, acceleration and jerk are bounded by
their differences, its position by their range, and a controller's cubic or quintic reproduces it exactly.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.control.faults import Fault
from autohorizon_ros.control.limiter import States
from autohorizon_ros.control.robot import Robot, Vector

HISTORY = 0.2  # s of past points in each trajectory, so that the controller never starts from its measured state
TRANSIT_SHARE = 0.25  # of the delivery margin must be left when a trajectory is ready to send
TOLERANCE = 1e-6  # for rounding, in each limit's own unit

# Row k holds the weights of four neighbouring control points in the coefficient of u^k, u from 0 to 1.
BASIS = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6


class TooLate(Exception):
    """The process was held up. A controller might already be past the change, and would jump."""


@dataclass(frozen=True)
class Trajectory:
    """Point k is due at `start` + k * `period`. Arrays are (points, joints)."""

    start: float
    period: float
    positions: NDArray[np.float64]
    velocities: NDArray[np.float64]
    accelerations: NDArray[np.float64]


class Timeline:
    """Knot k is k periods after the start. Before the first stored knot and after the last, the command rests."""

    def __init__(self, pose: Vector, robot: Robot, clock: Callable[[], float]) -> None:
        self._origin, self._limits, self._timing, self._clock = clock(), robot.limits, robot.timing, clock
        self._guard = robot.workspace(pose)
        self._first = 0
        self._states: States = np.array([[pose, np.zeros_like(pose), np.zeros_like(pose)]])

    def time(self, knot: int) -> float:
        return self._origin + knot * self._timing.period

    def shift(self, seconds: float) -> None:
        self._origin += seconds

    @property
    def rests_from(self) -> float:
        return self.time(self._first + len(self._states))

    def last_fixed_knot(self, now: float) -> int:
        """Control points up to this one shape the command within the delivery margin, and can no longer change."""
        return math.ceil((now + self._timing.margin - self._origin) / self._timing.period) + 1

    def state(self, knot: int) -> NDArray[np.float64]:
        return np.asarray(self._take(np.array(knot)))

    def position(self, time: float) -> Vector:
        """The command at `time`."""
        knot, fraction = divmod((time - self._origin) / self._timing.period, 1)
        points = self._take(int(knot) + np.arange(-1, 3))[:, 0]
        return np.asarray(points[1] + fraction ** np.arange(4) @ BASIS @ (points - points[1]))

    def replace(self, now: float, knot: int, states: States, *, emergency: bool = False) -> Trajectory:
        """Let `states` follow `knot`, and return the message that says so.

        This is the only way to a controller. It changes nothing if a limit is broken, or if it is too late.
        An `emergency` stop does not wait for the workspace's consent.
        """
        period = self._timing.period
        first = math.floor((now - HISTORY - self._origin) / period)
        new = len(states)
        states = np.concatenate([self._take(np.arange(first - 1, knot + 1)), states])
        points = np.concatenate([states[:, 0], states[[-1, -1], 0]])
        self._check(points)
        if not emergency:
            self._guard(states[-new - 1 :, 0])
        if knot < self.last_fixed_knot(now) or self._clock() + TRANSIT_SHARE * self._timing.margin > self.time(
            knot - 1
        ):
            raise TooLate
        self._first, self._states = first - 1, states
        before, at, after = points[:-2], points[1:-1], points[2:]
        bend = (after - at) - (at - before)
        return Trajectory(self.time(first), period, at + bend / 6, (after - before) / (2 * period), bend / period**2)

    def _take(self, knots: NDArray[np.int_]) -> States:
        return self._states.take(knots - self._first, axis=0, mode="clip")

    def _check(self, points: NDArray[np.float64]) -> None:
        limits = self._limits
        # An arm that starts a little outside its range may stay there or come back.
        lower, upper = np.minimum(limits.lower, points[0]), np.maximum(limits.upper, points[0])
        kept = {"position": (points >= lower - TOLERANCE) & (points <= upper + TOLERANCE)}
        for order, name in enumerate(("velocity", "acceleration", "jerk"), start=1):
            rate = np.abs(np.diff(points, order, axis=0)) / self._timing.period**order
            kept[name] = rate <= getattr(limits, name) * (1 + TOLERANCE)
        for name, within in kept.items():
            if not within.all():
                raise Fault(f"the trajectory would break the {name} limit of {limits.names[within.all(0).argmin()]}")
