"""A recorded motion, served as chunks. So it passes every check and limit that a policy's rows do."""

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.control import moves
from autohorizon_ros.control.exchange import Request
from autohorizon_ros.control.plan import Plan
from autohorizon_ros.control.robot import Limits, Timing

HORIZON = 100
REST_SECONDS = 1.0  # on the last row, before it counts as finished
REMEMBERED = 10  # chunks


class Playback:
    def __init__(self, rows: NDArray[np.float64], period: float, scale: float, limits: Limits, timing: Timing) -> None:
        """`rows` are `period` apart, and were recorded at the speed `scale`. They never run faster than they did."""
        self.rate = 1 / period / max(scale, timing.speed_scale)
        self._limits, self._timing = limits, timing
        self._recorded = np.concatenate([rows, np.tile(rows[-1], (round(REST_SECONDS / period), 1))])
        self._route = self._recorded[:0]  # with the ramp that leads to it
        self._offsets: dict[int, int] = {}  # by request: the route's row that is its chunk's first
        self._running: Plan | None = None
        self._reached = 0

    @property
    def finished(self) -> bool:
        return self._running is not None and self._reached >= len(self._route)

    def follow(self, plan: Plan) -> None:
        if plan.request_id in self._offsets:
            self._running, self._reached = plan, self._offsets[plan.request_id]
        elif self._running is not None and not len(plan.rows):  # it brakes
            self._reached += max(int(self._running.row_at(plan.start)), 0)
            self._running = None

    def answer(self, request: Request) -> NDArray[np.float64]:
        if len(request.previous) and self._running is not None:
            offset = self._offsets[self._running.request_id] + HORIZON - len(request.previous)
        else:
            offset, rest, origin = 0, self._route[self._reached :], request.state
            if len(rest):  # going on: a gripper that holds something does not measure its command
                origin = np.where(self._limits.grippers, rest[0], origin)
            else:
                rest = self._recorded
            ramp = moves.ramp([origin, rest[0]], self._limits, self._timing, self.rate * self._timing.speed_scale)
            self._route, self._reached = np.concatenate([ramp, rest]), 0
        self._offsets = dict(list(self._offsets.items())[-REMEMBERED:]) | {request.id: offset}
        return self._route.take(offset + np.arange(HORIZON), axis=0, mode="clip")
