"""Follows trajectories by the rules of ros2_control's joint_trajectory_controller (Jazzy, default parameters)."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.control.robot import Vector
from autohorizon_ros.control.timeline import Trajectory

# Row k holds the weights of the end conditions (p0, p1, v0, v1, a0, a1) in the coefficient of u^k, u from 0 to 1.
LINEAR = np.array([[1, 0], [-1, 1]])
CUBIC = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [-3, 3, -2, -1], [2, -2, 1, 1]])
QUINTIC = np.array(
    [
        [1, 0, 0, 0, 0, 0],
        [0, 0, 1, 0, 0, 0],
        [0, 0, 0, 0, 0.5, 0],
        [-10, 10, -6, -4, -1.5, 0.5],
        [15, -15, 8, 7, 1.5, -1],
        [-6, 6, -3, -3, -0.5, 0.5],
    ]
)


class Rejected(Exception):
    """The controller would log this and go on with its old trajectory."""


@dataclass(frozen=True)
class Point:
    time_from_start: float
    positions: Sequence[float] | Vector
    velocities: Sequence[float] | Vector = ()
    accelerations: Sequence[float] | Vector = ()
    effort: Sequence[float] = ()


def points_of(trajectory: Trajectory) -> list[Point]:
    rows = zip(trajectory.positions, trajectory.velocities, trajectory.accelerations, strict=True)
    return [Point(index * trajectory.period, *row) for index, row in enumerate(rows)]


class Follower:
    """Like the real controller, it checks neither limits, nor distance, nor NaN."""

    def __init__(self, joints: Sequence[str], pose: Vector) -> None:
        self._joints = list(joints)
        self._times = [-np.inf]
        self._points = [[pose]]  # per point: positions, then as many derivatives as it has

    def accept(
        self, now: float, stamp: float, names: Sequence[str], points: Sequence[Point], measured: tuple[Vector, Vector]
    ) -> None:
        """Replace the trajectory. A future first point is approached from the `measured` position and velocity."""
        self._validate(now, stamp, names, points)
        order = [list(names).index(joint) for joint in self._joints]
        self._times = [(stamp or now) + point.time_from_start for point in points]
        self._points = [[np.asarray(values)[order] for values in _derivatives(point)] for point in points]
        if now < self._times[0]:
            self._times.insert(0, now)
            self._points.insert(0, [*measured, np.zeros(len(order))])

    @property
    def end(self) -> float:
        return float(self._times[-1])

    def outline(self) -> tuple[Vector, NDArray[np.float64]]:
        """Times and positions: at each point, and halfway between each two."""
        times = np.interp(np.arange(2 * len(self._times) - 1) / 2, range(len(self._times)), self._times)
        return times, np.array([self.sample(time) for time in times.tolist()])

    def sample(self, time: float) -> Vector:
        """The commanded positions."""
        index = bisect_right(self._times, time)
        if index in (0, len(self._times)):
            return self._points[max(index - 1, 0)][0]
        span = self._times[index] - self._times[index - 1]
        pairs = zip(self._points[index - 1], self._points[index], strict=False)
        ends = np.array([values * span**order for order, pair in enumerate(pairs) for values in pair])
        powers = ((time - self._times[index - 1]) / span) ** np.arange(len(ends))
        return np.asarray(powers @ (LINEAR, CUBIC, QUINTIC)[len(ends) // 2 - 1] @ ends)

    def _validate(self, now: float, stamp: float, names: Sequence[str], points: Sequence[Point]) -> None:
        if sorted(names) != sorted(self._joints):
            raise Rejected(f"its joints {list(names)} are not the controller's {self._joints}")
        if not points:
            raise Rejected("it has no points")
        if any(abs(velocity) > np.finfo(np.float32).eps for velocity in points[-1].velocities):
            raise Rejected("its last velocity is not zero")
        if stamp and stamp + points[-1].time_from_start < now:
            raise Rejected("it ends in the past")
        for index, point in enumerate(points):
            if index and point.time_from_start <= points[index - 1].time_from_start:
                raise Rejected(f"the time of point {index} does not rise")
            if len(point.positions) != len(names) or {len(point.velocities), len(point.accelerations)} - {
                0,
                len(names),
            }:
                raise Rejected(f"the arrays of point {index} do not have one value for each joint")
            if len(point.effort):
                raise Rejected(f"point {index} has efforts, but the controller commands positions")


def _derivatives(point: Point) -> list[Sequence[float] | Vector]:
    given = [point.positions, point.velocities, point.accelerations]
    return given[: next((order for order, values in enumerate(given) if not len(values)), 3)]
