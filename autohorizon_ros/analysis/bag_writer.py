"""The two ways to write a bag. Neither waits for the disk or raises; `loss` says what did not reach it."""

import queue
import signal
import subprocess
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer

from autohorizon_ros.analysis.bag_types import message_types
from autohorizon_ros.graph.recording import FORMAT, FORMAT_KEY, Recorded

MAX_WAITING = 256 << 20  # bytes that may wait for a slow disk
FLUSH_PERIOD = 0.4  # s: what a killed process loses, at most


class BagWriter:
    """rosbag2 version 9 in MCAP, with the message definitions embedded."""

    def __init__(self, path: Path, topics: Mapping[str, Recorded]) -> None:
        self._writer = Writer(path, version=9, storage_plugin=StoragePlugin.MCAP)
        self._writer.set_custom_data(FORMAT_KEY, str(FORMAT))
        self._writer.open()
        self._connections = {
            topic: self._writer.add_connection(
                topic, kind.type_name, typestore=message_types(), offered_qos_profiles=[_offered(kind)]
            )
            for topic, kind in topics.items()
        }
        self._queue: queue.SimpleQueue[tuple[str, int, bytes] | None] = queue.SimpleQueue()
        self._queued = self._written = 0  # bytes; each has one thread that changes it
        self._dropped, self._failure = 0, ""
        self._thread = threading.Thread(target=self._drain, daemon=True)
        self._thread.start()

    @property
    def loss(self) -> str:
        return self._failure or (f"the disk is too slow: {self._dropped} messages are lost" if self._dropped else "")

    def write(self, topic: str, nanoseconds: int, data: bytes) -> None:
        if self._failure or self._queued - self._written > MAX_WAITING:
            self._dropped += 1
        else:
            self._queued += len(data)
            self._queue.put((topic, nanoseconds, data))

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()

    def _drain(self) -> None:
        storage: Any = self._writer.storage
        flush_at = time.monotonic() + FLUSH_PERIOD
        try:
            while True:
                with suppress(queue.Empty):
                    if (message := self._queue.get(timeout=max(flush_at - time.monotonic(), 0))) is None:
                        return self._writer.close()
                    topic, nanoseconds, data = message
                    self._writer.write(self._connections[topic], nanoseconds, data)
                    self._written += len(data)
                if time.monotonic() >= flush_at:  # rosbags itself waits for a mebibyte
                    if storage.chunk.msgs:
                        storage.close_chunk()
                    storage.bio.flush()
                    flush_at = time.monotonic() + FLUSH_PERIOD
        except OSError as error:
            self._failure = f"the recording has stopped: {error.strerror}"


class ForeignRecorder:
    """Another program records. Ctrl-C reaches it only through us, and it is interrupted if we die."""

    def __init__(self, command: list[str]) -> None:
        guarded = ["setpriv", "--pdeathsig", "INT", "--", *command]
        self._process = subprocess.Popen(guarded, stdin=subprocess.DEVNULL, process_group=0)
        self._name, self._interrupted = " ".join(command[:3]), False

    @property
    def loss(self) -> str:
        status = self._process.poll()
        if status is None or (self._interrupted and status in (0, signal.SIGINT, -signal.SIGINT)):
            return ""
        return f"the recording has stopped: `{self._name}` ended with status {status}"

    def close(self) -> None:
        self._interrupted = self._process.poll() is None
        self._process.send_signal(signal.SIGINT)
        self._process.wait()


def _offered(kind: Recorded) -> Qos:
    """What `ros2 bag play` will publish with."""
    durability, unset = QosDurability.TRANSIENT_LOCAL if kind.durable else QosDurability.VOLATILE, QosTime(0, 0)
    return Qos(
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
