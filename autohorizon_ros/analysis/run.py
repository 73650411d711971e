"""All that one of our bags says of a run, but for the pictures."""

import json
import math
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros import topics
from autohorizon_ros.analysis.bag_reader import Bag, Entry
from autohorizon_ros.analysis.decoding import plan_of
from autohorizon_ros.analysis.episodes import Episode, episodes_of
from autohorizon_ros.analysis.signals import Positions, Signals, sampled
from autohorizon_ros.analysis.tally import Tally, tally
from autohorizon_ros.control.plan import Plan
from autohorizon_ros.errors import InputError
from autohorizon_ros.graph.recording import FORMAT, Configuration
from autohorizon_ros.schema import validated
from autohorizon_ros.stamps import seconds_of
from autohorizon_ros.wire.extension import Greeting

CONVERSATION = ("ChunkRequest", "Observation", "ActionChunk", "MotionPlan", "PolicyInfo")
EVENTS = ("ExecutorStatus", "EpisodeResult", "TrialVerdict")
AFTERMATH = 10.0  # s after the last event
MAX_DAYS = 2


@dataclass
class Exchange:
    """One request and what came of it. Times are NaN for what did not happen."""

    request: Any = None  # the messages
    chunk: Any = None
    plan: Plan | None = None
    filmed: float = math.nan  # the oldest frame
    observed: float = math.nan
    answered: float = math.nan
    planned: float = math.nan

    @property
    def asked(self) -> float:
        return seconds_of(self.request.stamp)

    @property
    def actions(self) -> NDArray[np.float64] | None:
        """(rows, joints), if there is a chunk of the request's width."""
        whole = self.chunk and 0 < len(self.chunk.actions) == self.chunk.rows * len(self.request.state)
        return self.chunk.actions.reshape(self.chunk.rows, -1) if whole else None


class Run:
    def __init__(self, path: Path) -> None:
        self.bag = bag = Bag(path)
        self.configuration: Configuration | None = None
        self._policies: list[tuple[float, Greeting]] = []
        self._read_configurations()
        found: dict[str, list[tuple[float, Any]]] = defaultdict(list)
        exchanges: dict[int, Exchange] = defaultdict(Exchange)
        plans: dict[float, Plan] = {}
        wanted = [t for t in bag.topics(*CONVERSATION, *EVENTS) if not t.endswith("/" + topics.DRIVER_STATUS)]
        for entry in bag.entries(wanted):
            kind, message = bag.types[entry.topic].rpartition("/")[2], bag.decode(entry)
            if kind == "ChunkRequest":
                exchanges[message.id].request = message
            elif kind == "Observation":
                exchange, stamps = exchanges[message.request.id], [seconds_of(i.header.stamp) for i in message.images]
                exchange.observed, exchange.filmed = entry.time, min(stamps, default=math.nan)
            elif kind == "ActionChunk":
                exchanges[message.request_id].chunk, exchanges[message.request_id].answered = message, entry.time
            elif kind == "MotionPlan":  # it comes again as it is sent on
                exchange, plan = exchanges[message.request_id], plan_of(message)
                exchange.plan = plans[plan.start] = plan
                exchange.planned = min(entry.time, exchange.planned)
            else:
                found[kind].append((entry.time, message))
        self.exchanges = sorted((e for e in exchanges.values() if e.request), key=lambda exchange: exchange.asked)
        self.plans = sorted(plans.values(), key=lambda plan: plan.start)
        self._infos = found["PolicyInfo"]
        self.statuses, results, verdicts = ([message for _, message in found[kind]] for kind in EVENTS)
        if not (self.exchanges or self.statuses):
            raise InputError(
                f"{bag.path} has neither {topics.REQUEST} nor {topics.STATUS}, so it is no bag of ours; "
                "`autohorizon replay BAG mode:=sensors` makes one of it"
            )
        # Simulated time is zero until it is first heard, and a recorder may have had another clock.
        events = [
            *filter(None, (seconds_of(status.stamp) for status in self.statuses)),
            *(e.asked for e in self.exchanges),
        ] or [0.0]
        self.start, self.end = min(events), float(np.clip(bag.end, max(events), max(events) + AFTERMATH))
        if self.end - self.start > MAX_DAYS * 86_400:
            raise InputError(f"{bag.path} spans over {MAX_DAYS} days, which is the limit; did its clock jump?")
        self.episodes = episodes_of(results, verdicts, self.statuses, self.end)
        self._starts, self._asked = [plan.start for plan in self.plans], [e.asked for e in self.exchanges]

    @cached_property
    def joints(self) -> list[str]:
        if self.configuration:
            return list(self.configuration.station.joints)
        return list(self.exchanges[0].request.joint_names) if self.exchanges else list(self.measured)

    @cached_property
    def arm_joints(self) -> NDArray[np.bool_]:
        """Those that are no grippers. Format 1 was only ever of the simulator, whose names tell."""
        if self.configuration:
            return ~self.configuration.station.limits.grippers
        return np.array(["gripper" not in name for name in self.joints], bool)

    @cached_property
    def measured(self) -> Signals:
        positions, known = Positions(), self.configuration
        for entry in self.bag.entries(
            [known.topics[known.station.joint_states]] if known else self.bag.topics("JointState")
        ):
            state = self.bag.decode(entry)
            positions.add_point(seconds_of(state.header.stamp) or entry.time, state.name, state.position)
        return self._in_policy_units(positions)

    @cached_property
    def commanded(self) -> Signals:
        """After the limits."""
        positions, known = Positions(), self.configuration
        joints = {known.topics[c.topic]: c.joints for c in known.station.controllers} if known else {}
        for entry in self.bag.entries(list(joints) or self.bag.topics("JointTrajectory")):
            message = self.bag.decode(entry)
            if hasattr(message, "points"):
                positions.add_trajectory(entry.time, message)
            else:
                positions.add_point(entry.time, joints[entry.topic], message.data)
        return self._in_policy_units(positions)

    def policy_at(self, time: float) -> Greeting | None:
        """Format 1 has none."""
        return _in_force(self._policies, time)  # type: ignore[no-any-return]

    def info_at(self, time: float) -> Any:
        return _in_force(self._infos, time)

    def plans_in(self, episode: Episode) -> list[Plan]:
        return self.plans[bisect_left(self._starts, episode.start) : bisect_left(self._starts, episode.end)]

    def exchanges_in(self, episode: Episode) -> list[Exchange]:
        return self.exchanges[bisect_left(self._asked, episode.start) : bisect_left(self._asked, episode.end)]

    def tally(self, e: Episode) -> Tally:
        return tally(self.plans_in(e), self.arm_joints, e.start, e.end, e.success, len(self.exchanges_in(e)), e.fault)

    def episode(self, number: int) -> Episode:
        """Counted from 1."""
        if number > len(self.episodes):
            raise InputError(
                f"{self.bag.path} has {len(self.episodes)} runs of an executor, so there is no episode {number}"
            )
        return self.episodes[number - 1]

    def motion(self, number: int, joints: list[str]) -> tuple[NDArray[np.float64], float, float]:
        """What was commanded in an episode: rows for these `joints`, the seconds between them, and its speed scale."""
        episode = self.episode(number)
        if set(joints) != set(self.joints):
            raise InputError(
                f"the bag is of another robot: it has {', '.join(self.joints)}, and the station has {', '.join(joints)}"
            )
        plans = self.plans_in(episode)
        braking = [p for p in self.plans[bisect_left(self._starts, episode.end) :][:1] if not len(p.rows)]
        end = max([episode.end, *(p.start + p.period * len(p.clock) for p in plans[-1:] + braking if not len(p.rows))])
        times = np.arange(plans[0].start, end, plans[0].period) if plans else np.empty(0)
        rows = sampled(self.commanded, joints, times)
        if not (rows := rows[np.isfinite(rows).all(axis=1)]).size:
            raise InputError(f"{self.bag.path} has no commands for every joint in episode {number}; was it a dry run?")
        scale = self.configuration.station.speed_scale if self.configuration else 1.0
        return rows, plans[0].period, scale

    def _in_policy_units(self, positions: Positions) -> Signals:
        return positions.signals(self.configuration.station.joints if self.configuration else {})

    def _read_configurations(self) -> None:
        names = (topics.CONFIGURATION, topics.POLICY_CONFIGURATION)
        for entry in self.bag.entries([t for t in self.bag.topics("String") if t.rpartition("/")[2] in names]):
            where, content = f"{entry.topic} in {self.bag.path}", self._json(entry)
            if entry.topic.endswith(topics.POLICY_CONFIGURATION):
                self._policies.append((entry.time, validated(Greeting, content, where)))
            elif content.get("format", FORMAT) > FORMAT:
                raise InputError(
                    f"{self.bag.path} has format {content['format']}, and this version reads up to {FORMAT}"
                )
            else:
                self.configuration = validated(Configuration, content, where)

    def _json(self, entry: Entry) -> dict[str, Any]:
        try:
            return dict(json.loads(self.bag.decode(entry).data))
        except (ValueError, TypeError) as error:
            raise InputError(f"the bag {self.bag.path} is damaged: {entry.topic} is no JSON object") from error


def _in_force(history: list[tuple[float, Any]], time: float) -> Any:
    """The first one counts from the start, since a recorder may have joined late."""
    return history[max(bisect_left(history, time, key=lambda item: item[0]) - 1, 0)][1] if history else None
