"""The recorder node: writes the run's topics to a bag, as they came off the wire."""

import time
from functools import partial
from pathlib import Path

from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

import autohorizon_ros.msg as msg
from autohorizon_ros import topics
from autohorizon_ros.analysis.bag_writer import BagWriter
from autohorizon_ros.nodes.base import Shell
from autohorizon_ros.settings.station import StationSettings

DEPTH = 1000  # messages that may wait for a slow disk
DRAIN_SECONDS = 0.1

DURABLE = {
    topics.POLICY_INFO: msg.PolicyInfo,
    topics.REQUEST: msg.ChunkRequest,
    topics.OBSERVATION: msg.Observation,
    topics.CHUNK: msg.ActionChunk,
    topics.PLAN: msg.MotionPlan,
    topics.STATUS: msg.ExecutorStatus,
    topics.CAMERA_PROBLEM: String,
    topics.EPISODE: msg.EpisodeResult,
}


class Recorder(Shell):
    def __init__(self) -> None:
        super().__init__()
        station = StationSettings.read(Path(self.setting("station", str)))
        self._path = Path(self.setting("bag", str, "The bag's folder, which must not exist"))
        self._bag = BagWriter(self._path)
        self._executor_seen = time.monotonic()
        volatile = {station.joint_states: JointState} | {c.topic: JointTrajectory for c in station.controllers}
        for topic, kind in (volatile | DURABLE).items():
            durability = DurabilityPolicy.TRANSIENT_LOCAL if topic in DURABLE else DurabilityPolicy.VOLATILE
            name = self.resolve_topic_name(topic)
            self._bag.add_topic(name, f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}", topic in DURABLE)
            qos = QoSProfile(depth=DEPTH, durability=durability)
            self.create_subscription(kind, topic, partial(self._write, name), qos, raw=True)

    def _write(self, topic: str, data: bytes) -> None:
        self._bag.write(topic, self.get_clock().now().nanoseconds, data)

    def begin_stop(self) -> None:
        self._executor_seen = time.monotonic()

    def may_end(self) -> bool:
        """The bag closes last, so that it holds the braking too."""
        if self.count_publishers(topics.STATUS):
            self._executor_seen = time.monotonic()
        return time.monotonic() > self._executor_seen + DRAIN_SECONDS

    def close(self) -> None:
        self._bag.close()
        self.get_logger().info(f"recorded {self._path}")
