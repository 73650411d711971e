"""The executor's publishers to the controllers, in each one's interface and units."""

import dataclasses
import math
import time

import numpy as np
from builtin_interfaces.msg import Duration
from rclpy.node import Node
from rclpy.topic_endpoint_info import TopicEndpointInfo
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from autohorizon_ros import topics
from autohorizon_ros.control.checks import Finding
from autohorizon_ros.control.executor import TICK
from autohorizon_ros.control.robot import Vector
from autohorizon_ros.control.timeline import Trajectory
from autohorizon_ros.graph.process import absolute
from autohorizon_ros.graph.recording import RECORDERS
from autohorizon_ros.nodes import messages
from autohorizon_ros.nodes.base import COMMANDS
from autohorizon_ros.settings.station import StationSettings
from autohorizon_ros.stamps import split_seconds

ONLOOKERS = (*RECORDERS, "_ros2cli")  # how their nodes' names begin
# DDS tells of a subscription a little before its node's name, and forgets the name first.
NAMELESS, NAMING_SECONDS = "_NODE_NAME_UNKNOWN_", 2.0


class Controllers:
    def __init__(self, node: Node, station: StationSettings, dry_run: bool) -> None:
        """A dry run has no publishers at all."""
        self._node, self._settings = node, station.controllers
        self._scale, self._offset = np.array([(joint.scale, joint.offset) for joint in station.joints.values()]).T
        self._outputs = [
            (c, node.create_publisher(messages.type_named(c.type_name), c.topic, COMMANDS), station.columns(c.joints))
            for c in station.controllers
            if not dry_run
        ]
        self._messages = {c.topic: messages.TrajectoryMessages(c.joints, columns) for c, _, columns in self._outputs}
        self._nameless: dict[bytes, float] = {}  # since when

    def command(self, trajectory: Trajectory) -> None:
        scaled = dataclasses.replace(
            trajectory,
            positions=self._offset + self._scale * trajectory.positions,
            velocities=self._scale * trajectory.velocities,
            accelerations=self._scale * trajectory.accelerations,
        )
        for controller, publisher, _ in self._outputs:
            if controller.interface == "trajectory":
                publisher.publish(self._messages[controller.topic](scaled))

    def stream(self, positions: Vector) -> None:
        scaled = self._offset + self._scale * positions
        for controller, publisher, columns in self._outputs:
            values = messages.packed(scaled[columns])
            if controller.interface == "array":
                publisher.publish(Float64MultiArray(data=values))
            elif controller.interface == "point":
                point = JointTrajectoryPoint(positions=values, time_from_start=Duration(**split_seconds(TICK)))
                publisher.publish(JointTrajectory(joint_names=controller.joints, points=[point]))

    def competitors(self) -> Finding:
        for topic in (*(publisher.topic_name for _, publisher, _ in self._outputs), self._resolve(topics.STATUS)):
            if self._node.count_publishers(topic) > 1:
                infos = self._node.get_publishers_info_by_topic(topic)
                names = [absolute(info.node_name, info.node_namespace) for info in infos]
                names.remove(self._node.get_fully_qualified_name())
                if names:
                    remedy = "end it; one that was killed is forgotten within about 20 s"
                    return Finding("publishers", f"another node, {names[0]}, publishes on {topic}", remedy)
        return Finding("publishers", "no other node commands the controllers")

    def listeners(self) -> Finding:
        for controller in self._settings:
            topic, kind = self._resolve(controller.topic), controller.type_name
            kinds = {info.topic_type for info in self._listeners(topic)}
            if not kinds:
                return Finding("controllers", f"nothing listens on {topic}", "start the controller, or correct `topic`")
            if kind not in kinds:
                return Finding("controllers", f"{topic} takes {min(kinds)}, not {kind}", "correct its `interface`")
        return Finding("controllers", f"all {len(self._settings)} are listening")

    def only_simulated(self, moving: bool) -> Finding:
        """For a simulation among other nodes, where a real controller might have the same topic."""
        now, names = time.monotonic(), (self._resolve(controller.topic) for controller in self._settings)
        listeners = [(topic, bytes(info.endpoint_gid), info) for topic in names for info in self._listeners(topic)]
        self._nameless = {gid: self._nameless.get(gid, now) for _, gid, info in listeners if info.node_name == NAMELESS}
        for topic, gid, info in listeners:
            unjudged = moving and now < self._nameless.get(gid, -math.inf) + NAMING_SECONDS
            if info.node_name != "simulator" and not unjudged:
                text = f"{absolute(info.node_name, info.node_namespace)} listens on {topic}, and may be a real arm"
                return Finding("simulation", text, "give the simulation a namespace of its own")
        return Finding("simulation", "only the simulator listens")

    def _listeners(self, topic: str) -> list[TopicEndpointInfo]:
        infos = self._node.get_subscriptions_info_by_topic(topic)
        return [info for info in infos if not info.node_name.startswith(ONLOOKERS)]

    def _resolve(self, topic: str) -> str:
        return str(self._node.resolve_topic_name(topic))
