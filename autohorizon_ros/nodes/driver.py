"""The YAM driver node: trajectories in, motor commands and joint states out."""

import math
import time
from functools import partial

from rclpy.clock import Clock, ClockType
from rclpy.logging import LoggingSeverity
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty, Header
from trajectory_msgs.msg import JointTrajectory

import autohorizon_ros.msg as msg
from autohorizon_ros import topics
from autohorizon_ros.control.states import LATCHED as LATCHED_STATES
from autohorizon_ros.control.states import State
from autohorizon_ros.errors import InputError
from autohorizon_ros.nodes.base import COMMANDS, LATCHED, SENSOR
from autohorizon_ros.nodes.messages import packed, points_of, stamp_of
from autohorizon_ros.nodes.moving import Moving
from autohorizon_ros.stamps import seconds_of
from autohorizon_ros.station import driver
from autohorizon_ros.station.yam import Yam

STATE_PERIOD = 0.01  # s
EXECUTOR_GONE = 1.0  # s without a heartbeat


class Driver(Moving):
    """Its logic runs on the monotonic clock, so that no jump of the system's clock moves an arm."""

    linger = math.inf  # ending drops the arms

    def __init__(self) -> None:
        super().__init__(topics.DRIVER_STATUS)
        self._station = station = self.station()
        self._arms = {name: Yam(arm.can) for name, arm in station.arms.items() if arm.can}
        self._core = driver.Driver(time.monotonic(), station, self._arms)
        for name, arm in self._arms.items():
            self.say(LoggingSeverity.INFO, f"holding the {name} arm; gripper_limits: {arm.gripper_limits}")
        self._published = dict.fromkeys(self._arms, 0.0)
        self._executor_state, self._executor_heard = "", time.monotonic()
        self._released = self._holding_on = False

        self._states = self.create_publisher(JointState, station.joint_states, 10)
        for controller in station.controllers:
            self.create_subscription(
                JointTrajectory, controller.topic, partial(self._on_trajectory, controller.topic), COMMANDS
            )
        self.create_subscription(Empty, topics.HEARTBEAT, self._on_heartbeat, SENSOR)
        self.create_subscription(msg.ExecutorStatus, topics.STATUS, self._on_executor, LATCHED)
        self.offer(topics.DRIVER_RESET, self._reset)
        self.offer(topics.SERVICES["release"], self._release)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(driver.PERIOD, self._tick, clock=steady)
        self.create_timer(STATE_PERIOD, self._publish_states, clock=steady)

    def emergency_stop(self, cause: str) -> None:
        self._core.halt(time.monotonic(), State.EMERGENCY_STOP, cause)

    def survive(self, error: Exception) -> None:
        self._core.halt(time.monotonic(), State.FAULT, f"the driver failed: {error!r}")
        self._report()

    def may_end(self) -> bool:
        core, now = self._core, time.monotonic()
        ended = self._executor_state == State.ENDED
        if self._released or not (ended or now > self._executor_heard + EXECUTOR_GONE):
            return self._released
        untouched = not core.has_moved and self._executor_state not in LATCHED_STATES
        if (ended or untouched) and core.latch is None and core.parked and core.at_rest(now):
            return True
        if not self._holding_on:
            self._holding_on = True
            command = f"{topics.control_command(self.get_namespace())} release"
            self.say(LoggingSeverity.WARN, f"the motors stay on and hold. Support the arms, then run: {command}")
        return False

    def close(self) -> None:
        for arm in self._arms.values():
            arm.close()
        self.show("released", "the driver has released the motors")
        self.say(LoggingSeverity.INFO, "released the motors")
        super().close()

    def _on_trajectory(self, topic: str, message: JointTrajectory) -> None:
        now, stamp = time.monotonic(), seconds_of(message.header.stamp)
        self._core.accept(now, topic, stamp and stamp + self._clock_offset(), message.joint_names, points_of(message))

    def _on_heartbeat(self, _: Empty) -> None:
        self._executor_heard = time.monotonic()
        self._core.heartbeat(self._executor_heard)

    def _on_executor(self, status: msg.ExecutorStatus) -> None:
        self._executor_state = status.state
        if status.state == State.EMERGENCY_STOP:
            self.emergency_stop(status.cause)

    def _reset(self) -> None:
        self.require_button_released()
        self._core.reset(time.monotonic())

    def _release(self) -> None:
        if not self._core.at_rest(time.monotonic()) or (
            self._executor_state == State.RUNNING and time.monotonic() < self._executor_heard + EXECUTOR_GONE
        ):
            raise InputError("cannot release: the arms are in use; stop them first")
        self._released = self.stopping = True

    def _tick(self) -> None:
        self._core.tick(time.monotonic())
        self._report()

    def _report(self) -> None:
        latch, cause = self._core.latch, self._core.cause
        if self.show(latch or ("holding" if self._holding_on else "ready"), cause) and latch:
            self.say(LoggingSeverity.ERROR, f"{latch}: {cause}")

    def _publish_states(self) -> None:
        """One message for each arm, and none for one whose motors have not answered since the last."""
        offset = self._clock_offset()
        for name, arm in self._arms.items():
            read_at, positions, velocities = arm.reading
            if read_at > self._published[name]:
                self._published[name] = read_at
                header, joints = Header(stamp=stamp_of(read_at - offset)), self._station.arms[name].joints
                self._states.publish(
                    JointState(header=header, name=joints, position=packed(positions), velocity=packed(velocities))
                )

    def _clock_offset(self) -> float:
        """From ROS time to the monotonic clock. A thread switch between the two readings would distort it."""
        readings = [(time.monotonic(), self.now(), time.monotonic()) for _ in range(3)]
        before, now, after = min(readings, key=lambda reading: reading[2] - reading[0])
        return (before + after) / 2 - now
