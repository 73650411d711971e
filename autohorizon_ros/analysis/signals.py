"""Each joint's position over time, as commanded and as measured, in the policy's units."""

import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.control.robot import Vector
from autohorizon_ros.settings.station import Joint
from autohorizon_ros.stamps import seconds_of


class Signal(NamedTuple):
    times: Vector
    values: Vector


Signals = dict[str, Signal]


def sampled(signals: Signals, joints: Sequence[str], times: Vector) -> NDArray[np.float64]:
    """(times, joints). NaN before a joint's first value."""
    missing = np.full(len(times), np.nan)
    return np.transpose([np.interp(times, *signals[j], left=np.nan) if j in signals else missing for j in joints])


class Positions:
    """Collects messages, compactly."""

    def __init__(self) -> None:
        self._tables: dict[tuple[str, ...], array.array[float]] = defaultdict(lambda: array.array("d"))
        self._starts: dict[tuple[str, ...], list[int]] = defaultdict(list)  # the row at which each trajectory begins

    def add_point(self, time: float, names: Iterable[str], positions: NDArray[np.float64]) -> None:
        if len(key := tuple(names)) == len(positions):
            table = self._tables[key]
            table.append(time)
            table.frombytes(positions.astype(float, copy=False).tobytes())

    def add_trajectory(self, arrived: float, message: Any) -> None:
        """It replaces the earlier ones from its first point on."""
        key, start = tuple(message.joint_names), seconds_of(message.header.stamp) or arrived
        if len(message.points) > 1:
            self._starts[key].append(len(self._tables[key]) // (len(key) + 1))
        for point in message.points:
            self.add_point(start + seconds_of(point.time_from_start), key, point.positions)

    def signals(self, joints: Mapping[str, Joint]) -> Signals:
        """`joints` has the scale and offset of those that have one."""
        parts = defaultdict(list)
        for key, values in self._tables.items():
            table = np.frombuffer(values).reshape(-1, len(key) + 1)
            if self._starts[key] and len(table):
                table = _in_force(table, np.array(self._starts[key]))
            for column, name in enumerate(key, start=1):
                parts[name].append(table[:, [0, column]])
        found = {}
        for name, tables in parts.items():
            table = np.concatenate(tables)
            times, positions = table[table[:, 0].argsort(kind="stable")].T
            scale, offset = (joints[name].scale, joints[name].offset) if name in joints else (1.0, 0.0)
            if len(times):
                found[name] = Signal(np.ascontiguousarray(times), (positions - offset) / scale)
        return found


def _in_force(table: NDArray[np.float64], starts: NDArray[np.int_]) -> NDArray[np.float64]:
    """The points that no later trajectory replaced. After its last point a controller holds."""
    earliest_later = np.append(np.minimum.accumulate(table[:0:-1, 0])[::-1], np.inf)
    starts = starts[(starts > 0) & (starts < len(table))]
    resting = starts[table[starts, 0] > table[starts - 1, 0] + 1e-3]
    holds = np.column_stack([table[resting, 0] - 1e-4, table[resting - 1, 1:]])
    return np.concatenate([table[table[:, 0] < earliest_later - 1e-6], holds])
