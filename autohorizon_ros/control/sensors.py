"""How old a sensor's data is. Stale data is never taken for fresh, whatever its stamp says."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from autohorizon_ros.control.robot import Vector

MAX_STAMP_LEAD = 0.05  # s by which a stamp may lie in the future
REMEMBERED = 30  # messages, for their rate and lag
MAX_OTHERS = 32  # names of joints that are not ours


class Freshness:
    def __init__(self) -> None:
        self.stamp = -math.inf
        self._refusal = ""
        self._recent: deque[tuple[float, float]] = deque(maxlen=REMEMBERED)  # arrival and stamp

    @property
    def rate(self) -> float:
        recent = self._recent
        return (len(recent) - 1) / (recent[-1][1] - recent[0][1]) if len(recent) > 1 else 0.0

    @property
    def lag(self) -> float:
        """The least recent age on arrival: the offset between the clocks, plus the quickest delivery."""
        return min((arrival - stamp for arrival, stamp in self._recent), default=0.0)

    def accept(self, now: float, stamp: float) -> bool:
        """Whether a message that arrives `now` is newer than the last."""
        self._forget_the_future(now)
        if stamp == 0:
            self._refusal = "its stamps are zero"
        elif stamp > now + MAX_STAMP_LEAD:
            self._refusal = f"its stamps are {stamp - now:.2f} s ahead of this machine's clock"
        elif stamp <= self.stamp:
            self._refusal = "its stamps do not advance"
        else:
            self.stamp, self._refusal = stamp, ""
            self._recent.append((now, stamp))
        return not self._refusal

    def problem(self, now: float, max_age: float) -> str:
        """Empty while the data is fresh."""
        self._forget_the_future(now)
        if now - self.stamp <= max_age:
            return ""
        if self._refusal:
            return self._refusal
        return "nothing has arrived" if self.stamp == -math.inf else f"nothing newer than {max_age:g} s has arrived"

    def _forget_the_future(self, now: float) -> None:
        """After the clock has jumped back, old data would block the new, and later look fresh again."""
        if self.stamp > now + MAX_STAMP_LEAD:
            self.stamp = -math.inf
            self._recent.clear()


class JointStates:
    """Matched by name, from any number of messages, each joint with its own age."""

    def __init__(self, names: Sequence[str]) -> None:
        self._columns = {name: index for index, name in enumerate(names)}
        self.streams = {name: Freshness() for name in names}
        self.others: set[str] = set()
        self.positions: Vector = np.zeros(len(names))

    @property
    def stamp(self) -> float:
        return min(freshness.stamp for freshness in self.streams.values())

    def update(self, now: float, stamp: float, names: Sequence[str], positions: Sequence[float]) -> None:
        for name, position in zip(names, positions, strict=False):  # a JointState may omit its positions
            if name in self.streams:
                if self.streams[name].accept(now, stamp):
                    self.positions[self._columns[name]] = position
            elif len(self.others) < MAX_OTHERS:
                self.others.add(name)

    def problem(self, now: float, max_age: float) -> str:
        """Empty while every joint is fresh and finite."""
        for (name, freshness), position in zip(self.streams.items(), self.positions.tolist(), strict=True):
            if problem := freshness.problem(now, max_age):
                return f"the joint state of {name} is stale: {problem}"
            if not math.isfinite(position):
                return f"the joint state of {name} is not finite"
        return ""
