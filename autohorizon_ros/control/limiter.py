"""Keeps every joint within its position, velocity, acceleration and jerk limits.

A state is (3, joints): position, velocity, acceleration. States are one period apart. The invariant is that from
every state the joint can still brake inside its bounds, so a stop is always available.
"""

import math
from collections.abc import Iterator

import numpy as np
import ruckig
from numpy.typing import NDArray

from autohorizon_ros.control.faults import Fault
from autohorizon_ros.control.robot import Limits, Vector

States = NDArray[np.float64]  # (count, 3, joints)

GAIN = 8.0  # 1/s, on the position error
LOOK_AHEAD = 0.03  # s: about how long the jerk limit takes to follow a change of velocity
VELOCITY_WINDOW = 0.06  # s over which the reference's velocity is averaged; policy rows are noisy
SLACK = 1e-9


class Limiter:
    def __init__(self, limits: Limits, period: float) -> None:
        self._limits, self._period = limits, period
        joints = len(limits.names)
        self._solver = ruckig.Ruckig(joints)
        self._motion = ruckig.Trajectory(joints)
        self._input = ruckig.InputParameter(joints)
        self._input.max_velocity = limits.velocity.tolist()
        self._input.max_acceleration = limits.acceleration.tolist()
        self._input.max_jerk = limits.jerk.tolist()
        # Synchronised joints would each be slowed by the slowest one's noise.
        self._input.synchronization = ruckig.Synchronization.No
        self._still = [0.0] * joints

    def brake(self, state: NDArray[np.float64]) -> States:
        """The states after `state` on the shortest way to rest."""
        self._solve(state.tolist(), self._still)
        return self._sample()

    def follow(self, state: NDArray[np.float64], reference: NDArray[np.float64]) -> Iterator[NDArray[np.float64]]:
        """The states after `state` that track `reference` (count, joints) and come to rest on its last row.

        `reference[0]` is at the time of `state`. No joint goes beyond what the reference spans, except as far as
        it needs to brake from `state`.
        """
        limits = self._limits
        reference = reference.clip(limits.lower, limits.upper)
        lowest, highest = self._braking_span(state)
        lower = np.minimum(reference.min(axis=0), lowest) - SLACK
        upper = np.maximum(reference.max(axis=0), highest) + SLACK

        def strays(states: NDArray[np.float64]) -> NDArray[np.bool_]:
            lowest, highest = self._braking_span(states)
            return np.asarray((lowest < lower) | (highest > upper))

        current = state.tolist()
        for position, velocity in zip(reference[:-1], self._velocities(reference), strict=False):
            error = position - current[0]
            # The square root caps the correction at what can be braked in time.
            correction = np.copysign(np.minimum(GAIN * abs(error), np.sqrt(limits.acceleration * abs(error))), error)
            wanted = np.minimum(np.maximum(velocity + correction, -limits.velocity), limits.velocity)
            following = self._step(current, wanted.tolist())
            if (unsafe := strays(np.array(following))).any():
                following = self._step(current, np.where(unsafe, 0.0, wanted).tolist())
            yield np.array(current := following)

        self._solve(current, self._still, reference[-1].tolist())
        ending = self._sample()
        if strays(ending).any():  # from rest, the way to the last row is monotonic
            braking = self.brake(np.array(current))
            yield from braking
            self._solve(braking[-1].tolist(), self._still, reference[-1].tolist())
            ending = self._sample()
        yield from ending

    def _velocities(self, reference: NDArray[np.float64]) -> NDArray[np.float64]:
        first, last = (round((LOOK_AHEAD + side * VELOCITY_WINDOW / 2) / self._period) for side in (-1, 1))
        indices = np.arange(len(reference))
        change = reference.take(indices + last, 0, mode="clip") - reference.take(indices + first, 0, mode="clip")
        return np.asarray(change / ((last - first) * self._period))

    def _solve(self, state: list[list[float]], velocity: list[float], position: list[float] | None = None) -> None:
        request = self._input
        request.current_position, request.current_velocity, request.current_acceleration = state
        request.target_velocity = velocity
        if position is None:
            request.control_interface = ruckig.ControlInterface.Velocity
        else:
            request.control_interface, request.target_position = ruckig.ControlInterface.Position, position
        try:
            self._solver.calculate(request, self._motion)
        except ruckig.RuckigError as error:
            raise Fault(f"the limiter found no motion: {str(error).strip().splitlines()[0]}") from error

    def _step(self, state: list[list[float]], velocity: list[float]) -> list[list[float]]:
        self._solve(state, velocity)
        return list(self._motion.at_time(self._period))

    def _braking_span(self, states: NDArray[np.float64]) -> tuple[Vector, Vector]:
        """The lowest and highest position on the way to rest from each of `states` (..., 3, joints).

        ruckig ignores position limits, and its `position_extrema` misses turning points.
        """
        most, jerk = self._limits.acceleration, self._limits.jerk
        p, v, a = states.swapaxes(0, -2)
        side = np.copysign(1.0, v + a * abs(a) / (2 * jerk))  # mirror, so that braking is deceleration
        v, a = side * v, side * a
        drive = abs(jerk * v + a * a / 2)
        peak = np.minimum(most, np.sqrt(drive))

        def ramp_in(t: Vector) -> Vector:
            return np.asarray(t * (v + t * (a / 2 - jerk * t / 6)))

        plateau_and_ramp_out = (drive * (drive - peak * peak) / (2 * most) + peak**3 / 6) / jerk**2
        stop = p + side * (ramp_in((a + peak) / jerk) + plateau_and_ramp_out)
        turn = p + side * ramp_in((v < 0) * (a - np.sqrt(2 * drive)) / jerk)  # while still going the other way
        return np.minimum(stop, turn), np.maximum(stop, turn)

    def _sample(self) -> States:
        """The solved motion, which ends at rest."""
        count = max(math.ceil(self._motion.duration / self._period), 1)
        states = np.array([self._motion.at_time(self._period * (k + 1)) for k in range(count)])
        states[-1, 1:] = 0.0
        return states
