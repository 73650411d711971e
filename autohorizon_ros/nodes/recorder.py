"""The recorder node: writes the run's topics to a bag, as they came off the wire."""

import time
from functools import partial
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty, String

import autohorizon_ros.msg as msg
from autohorizon_ros import topics
from autohorizon_ros.analysis.bag_writer import BagWriter
from autohorizon_ros.control.checks import Finding
from autohorizon_ros.errors import InputError
from autohorizon_ros.nodes.base import SENSOR, Shell
from autohorizon_ros.nodes.controllers import TYPES
from autohorizon_ros.nodes.diagnostics import diagnostics_of
from autohorizon_ros.nodes.messages import type_name
from autohorizon_ros.settings.station import StationSettings

DEPTH = 1000
DRAIN_SECONDS = 0.1
AFTERMATH_SECONDS = 1.5  # in which the arms come to rest after the executor has died

DURABLE = {
    topics.POLICY_INFO: msg.PolicyInfo,
    topics.STATE_STATISTICS: msg.StateStatistics,
    topics.REQUEST: msg.ChunkRequest,
    topics.OBSERVATION: msg.Observation,
    topics.CHUNK: msg.ActionChunk,
    topics.PLAN: msg.MotionPlan,
    topics.STATUS: msg.ExecutorStatus,
    topics.DRIVER_STATUS: msg.ExecutorStatus,
    topics.CAMERA_PROBLEM: String,
    topics.EPISODE: msg.EpisodeResult,
}


class Recorder(Shell):
    """A failing disk is reported, and does not end the run."""

    def __init__(self) -> None:
        super().__init__()
        station = StationSettings.read(Path(self.setting("station", str)))
        self._path = Path(self.setting("bag", str, "The bag's folder, which must not exist"))
        self._bag = BagWriter(self._path)
        self._executor_heard = time.monotonic()
        self.linger += station.parking_seconds
        volatile = {station.joint_states: JointState} | {c.topic: TYPES[c.interface] for c in station.controllers}
        for topic, kind in (volatile | DURABLE).items():
            name = self.resolve_topic_name(topic)
            self._bag.add_topic(name, type_name(kind), topic in DURABLE)
            qos = QoSProfile(depth=DEPTH)
            if topic in DURABLE:
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
            elif kind is JointState:  # which matches any publisher
                qos.reliability = ReliabilityPolicy.BEST_EFFORT
            self.create_subscription(kind, topic, partial(self._write, name), qos, raw=True)
        self.create_subscription(Empty, topics.HEARTBEAT, self._on_heartbeat, SENSOR)
        self._diagnostics = self.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, 10)
        self.create_timer(1.0, self._report)

    def _write(self, topic: str, data: bytes) -> None:
        self._bag.write(topic, self.get_clock().now().nanoseconds, data)

    def _on_heartbeat(self, _: Empty) -> None:
        self._executor_heard = time.monotonic()

    def _report(self) -> None:
        if loss := self._bag.loss:
            self.get_logger().error(f"{self._path}: {loss}", throttle_duration_sec=30)
        remedy = "free some space, or record to a faster disk with out:=DIR" if loss else ""
        self._diagnostics.publish(diagnostics_of(self, [Finding("recording", loss or str(self._path), remedy)]))

    def begin_stop(self) -> None:
        self._executor_heard = time.monotonic()

    def may_end(self) -> bool:
        """The bag closes last, so that it holds the braking and the parking too."""
        others = self.count_publishers(topics.STATUS) or self.count_publishers(topics.DRIVER_STATUS)
        return time.monotonic() > self._executor_heard + (AFTERMATH_SECONDS if others else DRAIN_SECONDS)

    def close(self) -> None:
        self._bag.close()
        if self._bag.loss:
            raise InputError(f"{self._path}: {self._bag.loss}")
        self.get_logger().info(f"recorded {self._path}")
