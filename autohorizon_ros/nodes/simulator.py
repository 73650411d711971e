"""The simulated station in real time: trajectories in, joint states and camera frames out."""

from functools import partial
from pathlib import Path

import numpy as np
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory

from autohorizon_ros.nodes.base import COMMANDS, SENSOR, Shell
from autohorizon_ros.nodes.messages import packed, points_of, stamp_of
from autohorizon_ros.nodes.pictures import image_of
from autohorizon_ros.nodes.referee import Referee
from autohorizon_ros.settings.station import StationSettings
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
        station = StationSettings.read(Path(self.setting("station", str)))
        self._joints = {controller.topic: controller.joints for controller in station.controllers}
        self._columns = {topic: list(map(JOINTS.index, joints)) for topic, joints in self._joints.items()}
        self._simulation = Simulation()
        self._time = self.now()  # up to which the physics has run
        commands = [] if self.setting("dry_run", bool) else list(self._joints)
        self._referee = Referee(self, self._reset, commands, station.max_state_age)
        self._refereed = self.setting("referee", bool, "Play episodes; otherwise only an operator starts the executor")
        self._viewer = (
            open_viewer(self._simulation.model, self._simulation.data) if self.setting("viewer", bool) else None
        )

        self._states = self.create_publisher(JointState, station.joint_states, 10)
        self._cameras = {name: self.create_publisher(Image, c.topic, SENSOR) for name, c in station.cameras.items()}
        for topic in self._joints:
            self.create_subscription(JointTrajectory, topic, partial(self._on_trajectory, topic), COMMANDS)
        self.create_timer(PERIOD, self._advance)
        self.create_timer(1 / FRAME_RATE, self._film)

    def may_end(self) -> bool:
        return all(follower.end < self._time for follower in self._followers.values())  # the arms are at rest

    def close(self) -> None:
        if self._viewer is not None:
            self._viewer.close()
        self._simulation.close()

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
            self._states.publish(JointState(header=header, name=JOINTS, position=position, velocity=velocity))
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
