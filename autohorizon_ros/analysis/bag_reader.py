"""Reads the episodes of a bag."""

from bisect import bisect_left
from collections import defaultdict
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader

from autohorizon_ros.analysis.tally import Tally, tally
from autohorizon_ros.control.plan import Plan
from autohorizon_ros.stamps import seconds_of


def read_messages(bag: Path, *type_names: str) -> dict[str, list[Any]]:
    """All messages of these types, by the type's short name, in any namespace."""
    found = defaultdict(list)
    with AnyReader([bag]) as reader:
        wanted = [c for c in reader.connections if c.msgtype.rpartition("/")[2] in type_names]
        for connection, _, data in reader.messages(wanted) if wanted else ():
            found[connection.msgtype.rpartition("/")[2]].append(reader.deserialize(data, connection.msgtype))
    return found


def read_episodes(bag: Path) -> list[Tally]:
    """One tally for each episode that has a verdict."""
    found = read_messages(bag, "MotionPlan", "ChunkRequest", "EpisodeResult")
    plans = [_plan(message) for message in found["MotionPlan"]]
    joints = found["MotionPlan"][0].joint_names if plans else []
    starts, asked = [plan.start for plan in plans], [seconds_of(request.stamp) for request in found["ChunkRequest"]]
    tallies = []
    for episode in found["EpisodeResult"]:
        start, end = seconds_of(episode.start), seconds_of(episode.end)
        own = plans[bisect_left(starts, start) : bisect_left(starts, end)]
        calls = bisect_left(asked, end) - bisect_left(asked, start)
        tallies.append(tally(own, joints, start, end, episode.success, calls, episode.fault))
    return tallies


def _plan(message: Any) -> Plan:
    return Plan(
        message.request_id,
        seconds_of(message.start),
        message.period,
        message.row_rate,
        message.rows.reshape(-1, len(message.joint_names)),
        message.selected,
        message.overridden,
        message.clock,
        message.deviation,
    )
