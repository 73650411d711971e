"""What a bag holds, whichever recorder writes it."""

import importlib.util
import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from autohorizon_ros import topics
from autohorizon_ros.settings import CONFIG
from autohorizon_ros.settings.station import StationSettings

# Format 1 has neither configuration, nor orders or verdicts. A released message type never changes, so it reads alike.
FORMAT_KEY, FORMAT = "autohorizon_format", 2
ROSBAG2_NODE = "rosbag2_recorder"
RECORDERS = ("recorder", ROSBAG2_NODE)  # how their nodes' names begin

OURS = "autohorizon_ros/msg/"
DURABLE = {
    topics.CONFIGURATION: "std_msgs/msg/String",
    topics.POLICY_CONFIGURATION: "std_msgs/msg/String",
    topics.POLICY_INFO: OURS + "PolicyInfo",
    topics.POLICY_ORDER: OURS + "PolicyOrder",
    topics.STATE_STATISTICS: OURS + "StateStatistics",
    topics.REQUEST: OURS + "ChunkRequest",
    topics.OBSERVATION: OURS + "Observation",
    topics.CHUNK: OURS + "ActionChunk",
    topics.PLAN: OURS + "MotionPlan",
    topics.STATUS: OURS + "ExecutorStatus",
    topics.DRIVER_STATUS: OURS + "ExecutorStatus",
    topics.CAMERA_PROBLEM: "std_msgs/msg/String",
    topics.EPISODE: OURS + "EpisodeResult",
    topics.VERDICT: OURS + "TrialVerdict",
}


class Configuration(BaseModel):
    """The JSON on its topic."""

    format: int = FORMAT
    arguments: dict[str, Any]  # of the launch, with their defaults
    station: StationSettings
    topics: dict[str, str]  # from the station file's names to the resolved ones


class Recorded(NamedTuple):
    type_name: str
    durable: bool = False
    sensor: bool = False  # its publisher may be best effort


def recorded_topics(station: StationSettings, cameras: bool) -> dict[str, Recorded]:
    """The frames that the policy used are in its observations; `cameras` adds the whole streams."""
    return {
        **{topic: Recorded(kind, durable=True) for topic, kind in DURABLE.items()},
        station.joint_states: Recorded("sensor_msgs/msg/JointState", sensor=True),
        **{controller.topic: Recorded(controller.type_name) for controller in station.controllers},
        **{camera.topic: Recorded(camera.type_name, sensor=True) for camera in station.cameras.values() if cameras},
    }


def rosbag2_is_installed() -> bool:
    return bool(shutil.which("ros2") and all(map(importlib.util.find_spec, ("ros2bag", "rosbag2_py"))))


def rosbag2_command(bag: Path, names: Iterable[str], use_sim_time: bool) -> list[str]:
    return [
        *("ros2", "bag", "record", f"--output={bag}", "--storage=mcap", "--disable-keyboard-controls"),
        f"--storage-config-file={CONFIG / 'rosbag2_mcap.yaml'}",
        f"--node-name={ROSBAG2_NODE}_{os.getpid()}",
        *(["--use-sim-time"] if use_sim_time else []),
        *("--custom-data", f"{FORMAT_KEY}={FORMAT}", "--topics", *names),
    ]
