"""Reads a bag."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rosbags.highlevel import AnyReader, AnyReaderError

from autohorizon_ros.analysis.tally import Tally, tally
from autohorizon_ros.control.exchange import Request
from autohorizon_ros.control.plan import Plan
from autohorizon_ros.errors import InputError
from autohorizon_ros.stamps import seconds_of


def messages_in(bag: Path, *type_names: str) -> Iterator[tuple[str, Any]]:
    """The messages of these types, each with the type's short name, in any namespace."""
    try:
        with AnyReader([bag]) as reader:
            wanted = [c for c in reader.connections if c.msgtype.rpartition("/")[2] in type_names]
            for connection, _, data in reader.messages(wanted) if wanted else ():
                yield connection.msgtype.rpartition("/")[2], reader.deserialize(data, connection.msgtype)
    except AnyReaderError as error:
        raise InputError(f"cannot read the bag {bag}: {error}") from error


def read_messages(bag: Path, *type_names: str) -> dict[str, list[Any]]:
    found = defaultdict(list)
    for kind, message in messages_in(bag, *type_names):
        found[kind].append(message)
    return found


def first_observation(bag: Path) -> tuple[Request, dict[str, NDArray[np.uint8]]]:
    for _, seen in messages_in(bag, "Observation"):
        state, pictures = np.array(seen.request.state), [i.data.reshape(i.height, i.width, 3) for i in seen.images]
        request = Request(seen.request.id, 0.0, seen.request.prompt, state, np.empty((0, len(state))), 0)
        return request, dict(zip(seen.camera_keys, pictures, strict=True))
    raise InputError(f"the bag {bag} has no observation")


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
