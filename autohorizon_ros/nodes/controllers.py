"""The executor's publishers to the controllers, in each one's interface and units."""

import dataclasses

import numpy as np
from builtin_interfaces.msg import Duration
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from autohorizon_ros import topics
from autohorizon_ros.control.checks import Finding
from autohorizon_ros.control.executor import TICK
from autohorizon_ros.control.robot import Vector
from autohorizon_ros.control.timeline import Trajectory
from autohorizon_ros.graph.process import absolute
from autohorizon_ros.nodes import messages
from autohorizon_ros.nodes.base import COMMANDS
from autohorizon_ros.settings.station import StationSettings
from autohorizon_ros.stamps import split_seconds

TYPES = {"trajectory": JointTrajectory, "point": JointTrajectory, "array": Float64MultiArray}
RECORDERS = ("recorder", "rosbag2_recorder")


class Controllers:
    def __init__(self, node: Node, station: StationSettings, dry_run: bool) -> None:
        """A dry run has no publishers at all."""
        self._node, self._settings = node, station.controllers
        self._scale, self._offset = np.array([(joint.scale, joint.offset) for joint in station.joints.values()]).T
        self._outputs = [
            (c, node.create_publisher(TYPES[c.interface], c.topic, COMMANDS), station.columns(c.joints))
            for c in station.controllers
            if not dry_run
        ]

    def command(self, trajectory: Trajectory) -> None:
        scaled = dataclasses.replace(
            trajectory,
            positions=self._offset + self._scale * trajectory.positions,
            velocities=self._scale * trajectory.velocities,
            accelerations=self._scale * trajectory.accelerations,
        )
        for controller, publisher, columns in self._outputs:
            if controller.interface == "trajectory":
                publisher.publish(messages.trajectory_message(scaled, controller.joints, columns))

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
            topic, kind = self._resolve(controller.topic), messages.type_name(TYPES[controller.interface])
            infos = self._node.get_subscriptions_info_by_topic(topic)
            kinds = {info.topic_type for info in infos if info.node_name not in RECORDERS}
            if not kinds:
                return Finding("controllers", f"nothing listens on {topic}", "start the controller, or correct `topic`")
            if kind not in kinds:
                return Finding("controllers", f"{topic} takes {min(kinds)}, not {kind}", "correct its `interface`")
        return Finding("controllers", f"all {len(self._settings)} are listening")

    def _resolve(self, topic: str) -> str:
        return str(self._node.resolve_topic_name(topic))
