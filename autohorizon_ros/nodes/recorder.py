"""The recorder node: writes the run's topics to a bag, itself or with `ros2 bag record`, and closes it last."""

import time
from operator import itemgetter
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import Empty

from autohorizon_ros import topics
from autohorizon_ros.analysis.bag_writer import BagWriter, ForeignRecorder
from autohorizon_ros.control.checks import Finding
from autohorizon_ros.errors import InputError
from autohorizon_ros.graph.recording import Recorded, recorded_topics, rosbag2_command
from autohorizon_ros.nodes.base import SENSOR, Inbox, Shell
from autohorizon_ros.nodes.diagnostics import diagnostics_of
from autohorizon_ros.nodes.messages import type_named

DEPTH, IMAGE_DEPTH = 1000, 60
COLLECTING_PERIOD = 0.05  # s
DRAIN_SECONDS = 0.2
AFTERMATH_SECONDS = 1.5  # in which the arms come to rest after the executor has died


class Recorder(Shell):
    """A failing disk is reported, and does not end the run."""

    def __init__(self) -> None:
        super().__init__()
        station = self.station()
        self._path = Path(self.setting("bag", str, "The bag's folder, which must not exist"))
        if self._path.exists():
            raise InputError(f"{self._path} exists, and a bag is never overwritten")
        wanted = recorded_topics(station, self.setting("record_cameras", bool))
        self._inboxes: dict[str, Inbox] = {}
        self._awaited: dict[str, Recorded] = {}
        self._bag: BagWriter | ForeignRecorder
        if self.setting("rosbag2", bool, "Leave the writing to `ros2 bag record`"):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._bag = ForeignRecorder(
                rosbag2_command(self._path, map(self.resolve_topic_name, wanted), self.on_sim_time)
            )
        else:
            self._bag = BagWriter(self._path, {self.resolve_topic_name(topic): kind for topic, kind in wanted.items()})
            # Arming waits for this subscription. So, like rosbag2, make it only once the publisher has been found.
            self._awaited[station.joint_states] = wanted.pop(station.joint_states)
            for topic, kind in wanted.items():
                self._listen(topic, kind)
        self._executor_heard = time.monotonic()
        self.linger += station.parking_seconds
        self._heartbeats = self.inbox(Empty, topics.HEARTBEAT, SENSOR)
        self._diagnostics = self.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, 10)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(COLLECTING_PERIOD / (5 if self.on_sim_time else 1), self._collect, clock=steady)
        self.create_timer(1.0, self._report, clock=steady)

    def _listen(self, topic: str, kind: Recorded) -> None:
        inbox = self.inbox(type_named(kind.type_name), topic, _qos(kind), raw=True)
        self._inboxes[self.resolve_topic_name(topic)] = inbox

    def _collect(self) -> None:
        for topic in [topic for topic in self._awaited if self.count_publishers(self.resolve_topic_name(topic))]:
            self._listen(topic, self._awaited.pop(topic))
        for _ in self._heartbeats():
            self._executor_heard = time.monotonic()
        if isinstance(self._bag, BagWriter) and self.now():  # simulated time is zero until it is first heard
            batch = [(topic, *arrival) for topic, inbox in self._inboxes.items() for arrival in inbox()]
            for topic, seconds, data in sorted(batch, key=itemgetter(1)):
                self._bag.write(topic, round(seconds * 1e9), data)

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
        self._collect()
        self._bag.close()
        if self._bag.loss:
            raise InputError(f"{self._path}: {self._bag.loss}")
        self.get_logger().info(f"recorded {self._path}")


def _qos(kind: Recorded) -> QoSProfile:
    return QoSProfile(
        depth=IMAGE_DEPTH if kind.type_name.endswith("Image") else DEPTH,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if kind.durable else DurabilityPolicy.VOLATILE,
        reliability=ReliabilityPolicy.BEST_EFFORT if kind.sensor else ReliabilityPolicy.RELIABLE,
    )
