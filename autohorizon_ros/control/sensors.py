"""How old a sensor's data is. Stale data is never taken for fresh, whatever its stamp says."""

import math
from collections.abc import Sequence

import numpy as np

from autohorizon_ros.control.robot import Vector

MAX_STAMP_LEAD = 0.05  # s by which a stamp may lie in the future


class Freshness:
    def __init__(self) -> None:
        self.stamp = -math.inf
        self._refusal = ""

    def accept(self, now: float, stamp: float) -> bool:
        """Whether a message that arrives `now` is newer than the last."""
        if stamp == 0:
            self._refusal = "its stamps are zero"
        elif stamp > now + MAX_STAMP_LEAD:
            self._refusal = f"its stamps are {stamp - now:.2f} s ahead of this machine's clock"
        elif stamp <= self.stamp:
            self._refusal = "its stamps do not advance"
        else:
            self.stamp, self._refusal = stamp, ""
        return not self._refusal

    def problem(self, now: float, max_age: float) -> str:
        """Empty while the data is fresh."""
        if -MAX_STAMP_LEAD <= now - self.stamp <= max_age:
            return ""
        if self._refusal:
            return self._refusal
        return "nothing has arrived" if self.stamp == -math.inf else f"nothing newer than {max_age:g} s has arrived"


class JointStates:
    """Matched by name, from any number of messages, each joint with its own age."""

    def __init__(self, names: Sequence[str]) -> None:
        self._joints = {name: (index, Freshness()) for index, name in enumerate(names)}
        self.positions: Vector = np.zeros(len(names))

    @property
    def stamp(self) -> float:
        return min(freshness.stamp for _, freshness in self._joints.values())

    def update(self, now: float, stamp: float, names: Sequence[str], positions: Sequence[float]) -> None:
        for name, position in zip(names, positions, strict=False):  # a JointState may omit its positions
            if name in self._joints:
                index, freshness = self._joints[name]
                if freshness.accept(now, stamp):
                    self.positions[index] = position

    def problem(self, now: float, max_age: float) -> str:
        """Empty while every joint is fresh and finite."""
        for name, (index, freshness) in self._joints.items():
            if problem := freshness.problem(now, max_age):
                return f"the joint state of {name} is stale: {problem}"
            if not math.isfinite(self.positions[index]):
                return f"the joint state of {name} is not finite"
        return ""
