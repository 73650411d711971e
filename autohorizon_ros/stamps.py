"""ROS times and durations as seconds, for messages from rclpy and from bags alike."""

from typing import Protocol


class Stamp(Protocol):
    sec: int
    nanosec: int


def seconds_of(stamp: Stamp) -> float:
    return stamp.sec + stamp.nanosec / 1e9


def split_seconds(seconds: float) -> dict[str, int]:
    sec, nanosec = divmod(round(seconds * 1e9), 10**9)
    return {"sec": sec, "nanosec": nanosec}
