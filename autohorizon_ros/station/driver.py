"""The driver's logic. i2rt sends any number to the motors, so this is the last line of defence. Time is an argument."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from autohorizon_ros.control import faults
from autohorizon_ros.control.faults import Fault
from autohorizon_ros.control.limiter import Limiter
from autohorizon_ros.control.robot import Vector
from autohorizon_ros.control.states import State
from autohorizon_ros.control.stepper import LONGEST_STEP, Stepper
from autohorizon_ros.errors import InputError
from autohorizon_ros.settings.station import StationSettings
from autohorizon_ros.station.follower import Follower, Point, Rejected
from autohorizon_ros.station.validation import check_trajectory

PERIOD = 0.005  # s between calls of `tick`
BUS_SILENCE = 0.1  # s; i2rt takes 0.31 s to give up, and its readings look fresh meanwhile
MAX_POINTS = 1000  # checking more would hold up the motors' commands
PARKED = 0.15  # rad from the park pose, at most
RELIEF_SHARE = 0.25  # of the velocity limit, at which a blocked joint's command backs off


class Reading(NamedTuple):
    time: float
    positions: Vector  # six joints and the gripper
    velocities: Vector


class Arm(Protocol):
    reading: Reading  # the latest that the motors have confirmed; getting it never waits
    problem: str  # why there will be no more

    def command(self, positions: Vector) -> None: ...


class Driver:
    """Holds the pose in which it finds the arms. After a fault it holds, and ignores trajectories, until a reset."""

    def __init__(self, now: float, station: StationSettings, arms: Mapping[str, Arm]) -> None:
        self._limits, self._patience, self._park = station.limits, station.max_state_age, station.pose("park")
        self._arms = [(name, arm, station.columns(station.arms[name].joints)) for name, arm in arms.items()]
        self._controllers = {c.topic: (c.joints, station.columns(c.joints)) for c in station.controllers}
        self._limiter = Limiter(self._limits, PERIOD)
        self._measured = np.zeros(len(self._limits.names))
        self._read_at, self._silence = dict.fromkeys(arms, -math.inf), dict.fromkeys(arms, 0.0)
        self._time, self._heard = now, -math.inf
        self._bus_problem = self._read(0.0)
        try:
            if self._bus_problem:
                raise Fault(self._bus_problem)
            faults.check_range("the arm", self._measured[None], self._limits)
        except Fault as fault:
            raise InputError(f"{fault}; check the motors' zero positions and `gripper_limits`") from fault
        self._hold(now, self._measured.copy())
        self.latch: State | None = None
        self.cause = ""
        self.has_moved = False

    def heartbeat(self, now: float) -> None:
        self._heard = now

    def accept(self, now: float, topic: str, stamp: float, names: Sequence[str], points: Sequence[Point]) -> None:
        """A trajectory that is refused stops both arms: the other one may count on this one's moving."""
        if self.latch is not None:
            return
        joints, columns = self._controllers[topic]
        command, follower = self._stepper.pose[columns], Follower(joints, self._measured[columns])
        try:
            if now - self._heard > self._patience:
                raise Rejected("no executor is running")
            if len(points) > MAX_POINTS:
                raise Rejected(f"it has over {MAX_POINTS} points")
            follower.accept(now, stamp, names, points, (command, np.zeros(len(columns))))
            limits = self._limits.of(columns)
            check_trajectory(follower, now, limits, self._followers[topic].sample(now), self._measured[columns])
        except Rejected as reason:
            self.halt(now, State.FAULT, f"the driver refused a trajectory on {topic}: {reason}")
        else:
            self._followers[topic], self.has_moved = follower, True

    def tick(self, now: float) -> None:
        # Time in which this process was held up says nothing about the bus.
        self._bus_problem, self._time = self._read(min(now - self._time, LONGEST_STEP)), now
        target = self._target(now)
        if self.latch is not None and not self._bus_problem and self.at_rest(now):
            target = self._relieve(now, target)
        try:
            self._stepper.toward(now, target.clip(self._lowest, self._highest))
        except Fault as fault:
            self._hold(now, self._stepper.pose)
            self.halt(now, State.FAULT, f"in the driver, {fault}")
        for _, arm, columns in self._arms:
            arm.command(self._stepper.pose[columns])
        try:
            if self._bus_problem:
                raise Fault(self._bus_problem)
            if not self.at_rest(now) and now - self._heard > self._patience:
                raise Fault(f"the executor has been silent for {self._patience:g} s")
            faults.check_gap("an arm is blocked or pushed: it", self._measured, self._stepper.pose, self._limits)
        except Fault as fault:
            self.halt(now, State.FAULT, str(fault))

    def halt(self, now: float, latch: State, cause: str) -> None:
        """Brake both arms from this instant. The grippers' commands stop too, so they keep their grip."""
        if self.latch is None and not self.at_rest(now):
            before, at, after = (self._target(self._time + offset) for offset in (-PERIOD, 0.0, PERIOD))
            most = np.array([self._limits.velocity, self._limits.acceleration])
            rates = np.clip([(after - before) / (2 * PERIOD), (after - 2 * at + before) / PERIOD**2], -most, most)
            path = np.vstack([self._stepper.pose, self._limiter.brake(np.vstack([self._stepper.pose, rates]))[:, 0]])
            for topic, (joints, columns) in self._controllers.items():
                points = [Point(index * PERIOD, pose) for index, pose in enumerate(path[:, columns])]
                self._followers[topic].accept(self._time, 0.0, joints, points, (path[0, columns], rates[0, columns]))
        if self.latch is None or (latch is State.EMERGENCY_STOP and self.latch is State.FAULT):
            self.latch, self.cause = latch, self.cause or cause
            self._relieving = np.zeros(len(self._limits.names), bool)

    def reset(self, now: float) -> None:
        if self._bus_problem:
            raise InputError(f"{self._bus_problem}; release the arms, mend it, and launch again")
        if self.latch is not None and not self.at_rest(now):
            raise InputError("the arms are still braking")
        self.latch, self.cause = None, ""

    def at_rest(self, now: float) -> bool:
        return all(follower.end <= now for follower in self._followers.values())

    @property
    def parked(self) -> bool:
        """Whether the arms can lose their torque without falling."""
        arm_joints = ~self._limits.grippers
        return bool((np.abs(self._measured - self._park)[arm_joints] <= PARKED).all())

    def _hold(self, now: float, pose: Vector) -> None:
        self._followers = {t: Follower(joints, pose[columns]) for t, (joints, columns) in self._controllers.items()}
        self._stepper = Stepper(now, pose, self._limits, self._patience, np.ones(len(pose), bool))
        # An arm that rests a little outside its range may stay there or come back.
        self._lowest, self._highest = np.minimum(self._limits.lower, pose), np.maximum(self._limits.upper, pose)

    def _target(self, now: float) -> Vector:
        target = np.empty(len(self._limits.names))
        for topic, (_, columns) in self._controllers.items():
            target[columns] = self._followers[topic].sample(now)
        return target

    def _relieve(self, now: float, target: Vector) -> Vector:
        """Stop pushing against whatever blocks a joint, but keep enough stiffness to carry it."""
        limits, gap = self._limits, self._measured - target
        blocked = ~limits.grippers & (np.abs(gap) > limits.max_gap / 2)
        self._relieving = (self._relieving | blocked) & (np.abs(gap) > limits.max_gap / 4)
        if self._relieving.any():
            target = target + self._relieving * np.sign(gap) * RELIEF_SHARE * limits.velocity * PERIOD
            for topic, (joints, columns) in self._controllers.items():
                self._followers[topic] = Follower(joints, target[columns])
        return target

    def _read(self, elapsed: float) -> str:
        """Returns what is wrong with a bus, if anything."""
        problem = ""
        for name, arm, columns in self._arms:
            reading = arm.reading
            self._silence[name] = 0.0 if reading.time > self._read_at[name] else self._silence[name] + elapsed
            self._read_at[name] = reading.time
            if arm.problem or self._silence[name] > BUS_SILENCE:
                problem = f"the {name} arm's bus is dead: {arm.problem or 'its motors do not answer'}"
            elif not np.isfinite(reading.positions).all():
                problem = f"the {name} arm's position is not finite"
            else:
                self._measured[columns] = reading.positions
        return problem
