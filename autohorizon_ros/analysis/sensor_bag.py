"""The cameras and joint states of anyone's bag."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from autohorizon_ros.analysis.bag_reader import Bag, Entry
from autohorizon_ros.errors import InputError, unknown
from autohorizon_ros.settings.station import StationSettings

JOINT_STATES = "joint_states"
STATE_PERIOD = 0.02  # s between two moments, at least


class Moment(NamedTuple):
    """Times are those of the recording, since the stamps may come from several clocks, or be zero."""

    time: float
    positions: list[float]  # in the order of the station's joints, and as they were reported
    frames: dict[str, Entry]  # each camera's newest; empty if one is stale or out of step


class SensorBag:
    def __init__(self, path: Path, station: StationSettings, cameras: Sequence[str], renamed: str) -> None:
        """`renamed` is NAME=TOPIC,... for the cameras and joint states whose topics are not the station's."""
        self.bag, self._station = Bag(path), station
        given = [pair.strip().partition("=")[::2] for pair in renamed.split(",") if pair.strip()]
        for name, _ in given:
            if name not in (*station.cameras, JOINT_STATES):
                raise InputError(f"topics: {unknown('name', name, [*station.cameras, JOINT_STATES])}")
        states = [topic for name, topic in given if name == JOINT_STATES] or [station.joint_states]
        self._states = [self._find(JOINT_STATES, topic, "JointState") for topic in states]
        self._cameras = {
            name: self._find(name, dict(given).get(name, station.cameras[name].topic), "Image", "CompressedImage")
            for name in cameras
        }

    def moments(self) -> Iterator[Moment]:
        station, last = self._station, -math.inf
        joints: dict[str, tuple[float, float]] = {}
        frames: dict[str, Entry] = {}
        for entry in self.bag.entries({*self._states, *self._cameras.values()}):
            if entry.topic not in self._states:
                frames[entry.topic] = entry
                continue
            state = self.bag.decode(entry)
            joints |= {name: (entry.time, p) for name, p in zip(state.name, state.position.tolist(), strict=False)}
            times, positions = zip(*(joints.get(name, (-math.inf, 0.0)) for name in station.joints), strict=True)
            if entry.time >= last + STATE_PERIOD and entry.time - min(times) <= station.max_state_age:
                last, filmed = entry.time, [frame.time for frame in frames.values()]
                usable = (
                    frames.keys() == set(self._cameras.values())
                    and last - min(filmed) < station.max_frame_age - STATE_PERIOD
                    and max(filmed) - min(filmed) < station.max_frame_skew
                )
                yield Moment(last, list(positions), {n: frames[t] for n, t in self._cameras.items() if usable})
        if missing := [name for name in station.joints if name not in joints]:
            raise InputError(
                f"the bag has no joint {missing[0]}; give a station file with its names: {', '.join(joints)}"
            )

    def _find(self, name: str, topic: str, *type_names: str) -> str:
        """As it is, or in the one namespace that has it."""
        known, tail = self.bag.topics(*type_names), "/" + topic.strip().lstrip("/")
        found = [t for t in known if t == tail] or [t for t in known if t.removesuffix("/compressed").endswith(tail)]
        if len(found) != 1:
            choice = f"choose with topics:={name}=TOPIC among {', '.join(known)}" if known else "it has none at all"
            hint = "; our bags have the streams only with record_cameras:=true" * (name != JOINT_STATES and not known)
            raise InputError(f"{self.bag.path} has no single {type_names[0]} topic {topic}: {choice}{hint}")
        return found[0]
