"""Writes a rosbag2 bag (version 9, MCAP) with its message definitions embedded."""

import queue
import threading
from pathlib import Path

from rosbags.interfaces import Connection, Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from autohorizon_ros.errors import InputError
from autohorizon_ros.settings import PACKAGE

FORMAT_KEY, FORMAT_VERSION = "autohorizon_format", "1"
MAX_WAITING = 256 << 20  # bytes that may wait for a slow disk


class BagWriter:
    """Writing never waits for the disk and never raises. `loss` says what did not reach the bag."""

    def __init__(self, path: Path) -> None:
        if path.exists():
            raise InputError(f"{path} exists, and a bag is never overwritten")
        self._types = get_typestore(Stores.ROS2_JAZZY)
        for file in (PACKAGE / "definitions").glob("*.msg"):
            self._types.register(get_types_from_msg(file.read_text(), f"autohorizon_ros/msg/{file.stem}"))
        self._connections: dict[str, Connection] = {}
        self._writer = Writer(path, version=9, storage_plugin=StoragePlugin.MCAP)
        self._writer.set_custom_data(FORMAT_KEY, FORMAT_VERSION)
        self._writer.open()
        self._queue: queue.SimpleQueue[tuple[Connection, int, bytes] | None] = queue.SimpleQueue()
        self._queued = self._written = 0  # bytes; each has one thread that changes it
        self._dropped, self._failure = 0, ""
        self._thread = threading.Thread(target=self._drain, daemon=True)
        self._thread.start()

    @property
    def loss(self) -> str:
        return self._failure or (f"the disk is too slow: {self._dropped} messages are lost" if self._dropped else "")

    def add_topic(self, topic: str, message_type: str, durable: bool) -> None:
        durability = QosDurability.TRANSIENT_LOCAL if durable else QosDurability.VOLATILE
        unset = QosTime(0, 0)
        qos = Qos(
            QosHistory.KEEP_LAST,
            10,
            QosReliability.RELIABLE,
            durability,
            unset,
            unset,
            QosLiveliness.AUTOMATIC,
            unset,
            False,
        )
        self._connections[topic] = self._writer.add_connection(
            topic, message_type, typestore=self._types, offered_qos_profiles=[qos]
        )

    def write(self, topic: str, nanoseconds: int, data: bytes) -> None:
        if self._failure or self._queued - self._written > MAX_WAITING:
            self._dropped += 1
        else:
            self._queued += len(data)
            self._queue.put((self._connections[topic], nanoseconds, data))

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()

    def _drain(self) -> None:
        try:
            while message := self._queue.get():
                self._writer.write(*message)
                self._written += len(message[2])
            self._writer.close()
        except OSError as error:
            self._failure = f"the recording has stopped: {error.strerror}"
