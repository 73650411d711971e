"""What the controllers have been told: begins each motion, sends and streams it, and brakes it."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

import numpy as np

from autohorizon_ros.control.faults import Fault
from autohorizon_ros.control.motion import Command, Motion
from autohorizon_ros.control.plan import Plan
from autohorizon_ros.control.robot import Robot, Vector
from autohorizon_ros.control.stepper import Stepper
from autohorizon_ros.control.timeline import TooLate, Trajectory

BRAKE_ATTEMPTS = 3
SETTLE = 0.1  # s at rest before a motion counts as over
SAG = 0.05  # rad by which an arm at rest may hang off its command
UNMOVED = 0.01  # rad, or of a gripper's opening


class Controllers(Protocol):
    def now(self) -> float: ...  # the time as it passes within a call
    def command(self, plan: Plan, trajectory: Trajectory) -> None: ...
    def stream(self, positions: Vector) -> None: ...  # for the controllers that take no trajectory


class Commander:
    def __init__(self, robot: Robot, out: Controllers) -> None:
        self._robot, self._out = robot, out
        self._motion: Motion | None = None
        self._rests_from = -math.inf
        self._resting_gap: Vector | None = None  # between command and measurement, when the last motion had settled

    @property
    def motion(self) -> Motion:
        assert self._motion is not None
        return self._motion

    def at_rest(self, now: float) -> bool:
        return now >= self._rests_from + SETTLE

    def origin(self, measured: Vector) -> Vector:
        """Where the next motion begins: at the measured pose, but for joints that still rest on their last command.

        Taking the measurement for those would loosen a grip, and let the arms sag a little more with each start.
        """
        self.settle(measured)
        if self._resting_gap is None:
            return measured.copy()
        command = self.motion.timeline.position(self._rests_from)
        usual = np.where(self._robot.limits.grippers, self._resting_gap, np.minimum(self._resting_gap, SAG))
        return np.where(np.abs(measured - command) <= usual + UNMOVED, command, measured)

    def begin(self, now: float, pose: Vector, rate: float) -> Motion:
        robot = self._robot
        self._motion, self._resting_gap = Motion(pose, robot, rate, self._out.now), None
        self._stepper = Stepper(now, pose, robot.limits, robot.timing.max_state_age, robot.streamed)
        return self._motion

    def send(self, command: Command | None) -> None:
        if command is not None:
            self._rests_from = self.motion.timeline.rests_from
            self._out.command(*command)

    def stream(self, now: float) -> None:
        if self._robot.streamed.any():
            self._out.stream(self._stepper.toward(now, self.motion.timeline.position(now)))

    def settle(self, measured: Vector) -> None:
        if self._motion is not None and self._resting_gap is None and math.isfinite(self._rests_from):
            self._resting_gap = np.abs(measured - self.motion.timeline.position(self._rests_from))

    def shift(self, seconds: float) -> None:
        """Follow a jump of the clock."""
        self._rests_from += seconds
        if self._motion is not None:
            self._motion.timeline.shift(seconds)

    def brake(self, emergency: bool) -> None:
        brake: Callable[[float], Command] = self.motion.brake_at_once if emergency else self.motion.brake
        for _ in range(BRAKE_ATTEMPTS):  # failing that, the last trajectory stands, and it ends in a braking tail too
            with suppress(Fault, TooLate):
                return self.send(brake(self._out.now()))
        return None
