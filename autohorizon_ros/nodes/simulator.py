"""The simulated station in real time: trajectories in, joint states and camera frames out."""

import time
from functools import partial

import numpy as np
from rclpy.clock import Clock, ClockType
from rosgraph_msgs.msg import Clock as ClockMessage
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Bool, Header
from trajectory_msgs.msg import JointTrajectory

from autohorizon_ros import topics
from autohorizon_ros.control.commander import SETTLE
from autohorizon_ros.errors import InputError
from autohorizon_ros.nodes.base import COMMANDS, LATCHED, SENSOR, Shell
from autohorizon_ros.nodes.messages import packed, points_of, stamp_of
from autohorizon_ros.nodes.pictures import image_of
from autohorizon_ros.nodes.referee import Referee
from autohorizon_ros.srv import LayOut
from autohorizon_ros.stamps import seconds_of
from autohorizon_ros.station.follower import Follower, Rejected
from autohorizon_ros.station.graphics import open_viewer
from autohorizon_ros.station.layout import JOINTS, PERIOD
from autohorizon_ros.station.simulation import Simulation
from autohorizon_ros.station.tasks import Task

FRAME_RATE = 30.0


class Simulator(Shell):
    def __init__(self) -> None:
        super().__init__()
        station = self.station()
        self._joints = {controller.topic: controller.joints for controller in station.controllers}
        self._columns = {topic: list(map(JOINTS.index, joints)) for topic, joints in self._joints.items()}
        self._epoch = time.time() - 1 if self.on_sim_time else 0.0  # a stamp of zero would mean "no stamp"
        width, height = map(int, self.setting("resolution", str).split("x"))
        self._simulation = Simulation(width, height)
        self._time = self.now()  # up to which the physics has run
        commands = [] if self.setting("dry_run", bool) else list(self._joints)
        self._referee = Referee(self, self._reset, commands, station.max_state_age)
        self._refereed = self.setting("referee", bool)
        self._viewer = (
            open_viewer(self._simulation.model, self._simulation.data) if self.setting("viewer", bool) else None
        )

        self._states = self.create_publisher(JointState, station.joint_states, 10)
        self._cameras = {name: self.create_publisher(Image, c.topic, SENSOR) for name, c in station.cameras.items()}
        for topic in self._joints:
            self.create_subscription(JointTrajectory, topic, partial(self._on_trajectory, topic), COMMANDS)
        self._clock_topic = self.create_publisher(ClockMessage, topics.CLOCK, 1) if self.on_sim_time else None
        self._successes, self._succeeded = self.create_publisher(Bool, topics.SUCCESS, LATCHED), False
        self._successes.publish(Bool(data=False))
        self.offer(topics.LAY_OUT, self._lay_out, LayOut)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(PERIOD, self._advance, clock=steady)
        self.create_timer(1 / FRAME_RATE, self._film, clock=steady)

    def now(self) -> float:
        """With simulated time this node is the clock."""
        return time.time() - self._epoch

    def may_end(self) -> bool:
        return self._at_rest(
            2 * SETTLE if self.on_sim_time else 0.0
        )  # the executor needs the clock until it has settled

    def close(self) -> None:
        if self._viewer is not None:
            self._viewer.close()
        self._simulation.close()

    def _at_rest(self, seconds: float) -> bool:
        return all(follower.end + seconds < self._time for follower in self._followers.values())

    def _lay_out(self, seed: int) -> None:
        if self._refereed or not self._at_rest(0.0):
            raise InputError("a scene is laid out only with referee:=false, and while the arms rest")
        self._reset(self._referee.task, seed)

    def _reset(self, task: Task, seed: int) -> None:
        self._simulation.reset(task, seed)
        self._command = self._simulation.positions
        self._followers = {
            topic: Follower(joints, self._command[self._columns[topic]]) for topic, joints in self._joints.items()
        }

    def _on_trajectory(self, topic: str, message: JointTrajectory) -> None:
        columns = self._columns[topic]
        measured = self._simulation.positions[columns], self._simulation.velocities[columns]
        stamp = seconds_of(message.header.stamp)
        try:
            self._followers[topic].accept(self.now(), stamp, message.joint_names, points_of(message), measured)
        except Rejected as reason:
            self.get_logger().error(f"{topic} rejected a trajectory: {reason}")

    def _advance(self) -> None:
        simulation = self._simulation
        steps = int((self.now() - self._time) / PERIOD)
        for _ in range(steps):
            self._time += PERIOD
            for topic, follower in self._followers.items():
                self._command[self._columns[topic]] = follower.sample(self._time)
            if np.isfinite(self._command).all():  # MuJoCo would reset the whole scene
                simulation.step(self._command)
        if steps > 0:
            position, velocity = packed(simulation.positions), packed(simulation.velocities)
            header = Header(stamp=stamp_of(self._time))
            if self._clock_topic is not None:
                self._clock_topic.publish(ClockMessage(clock=header.stamp))
            self._states.publish(JointState(header=header, name=JOINTS, position=position, velocity=velocity))
        if simulation.judge.success != self._succeeded:
            self._succeeded = bool(simulation.judge.success)
            self._successes.publish(Bool(data=self._succeeded))
        if self._refereed and not self.stopping:
            self._referee.watch(self.now(), simulation.judge.success)

    def _film(self) -> None:
        self._advance()
        for name, publisher in self._cameras.items():
            publisher.publish(
                image_of(self._simulation.picture(name), Header(stamp=stamp_of(self._time), frame_id=name))
            )
        if self._viewer is not None:
            self._viewer.sync()
            self.stopping |= not self._viewer.is_running()
