"""Applies a strategy: when the next request is due, what it carries, and how its chunk joins the running one."""

import math

import numpy as np

from autohorizon_ros.control import faults
from autohorizon_ros.control.ensemble import TemporalEnsemble
from autohorizon_ros.control.exchange import Chunk, Request
from autohorizon_ros.control.faults import Fault
from autohorizon_ros.control.motion import Command, Motion
from autohorizon_ros.control.plan import Plan
from autohorizon_ros.control.schedule import Schedule
from autohorizon_ros.control.sensors import JointStates
from autohorizon_ros.control.strategies import SOFT_ROWS, AdaptiveGuided, Ensemble, Fixed, Minimum, Strategy


class Sequencer:
    """Serves one stretch of motion, which begins at rest."""

    def __init__(self, strategy: Strategy, horizon: int, schedule: Schedule, motion: Motion) -> None:
        self._strategy, self._horizon, self._schedule, self._motion = strategy, horizon, schedule, motion
        self._adaptive = strategy.join if isinstance(strategy.join, AdaptiveGuided) else None
        self._ensemble = TemporalEnsemble(strategy.join.decay) if isinstance(strategy.join, Ensemble) else None
        self._plan: Plan | None = None  # the running plan, if its successor is to overlap it
        self._ask_at = 0  # the row of that plan at which to ask
        self._anchor = 0  # the row of that plan that is row 0 of the chunk asked for
        self._observed = 0.0

    def due(self, now: float) -> bool:
        if self._plan is None:
            return now >= self._motion.rests_from
        return now >= self._plan.start and self._plan.row_at(now) >= min(self._ask_at - 0.5, self._plan.clock[-1])

    def request(self, now: float, request_id: int, prompt: str, joints: JointStates) -> Request:
        plan, state, self._observed = self._plan, joints.positions.copy(), joints.stamp
        previous, delay = np.empty((0, len(state))), 0
        if plan is None:
            return Request(request_id, now, prompt, state, previous, delay)
        self._anchor = max(math.ceil(plan.row_at(joints.stamp) - 1e-6), 0)
        if self._strategy.inpainting is not None:
            previous = plan.rows[self._anchor :].copy()
            delay = min(self._schedule.delay, len(previous))
            previous[:delay] = self._motion.commands(plan.time_of(self._anchor + np.arange(delay)))
            if self._adaptive and self._adaptive.mask_end == "horizon":
                previous = previous[: delay + SOFT_ROWS]  # the trusted rows end with the frozen ones
        return Request(request_id, 0.0, prompt, state, previous, delay)

    def join(self, now: float, request_id: int, chunk: Chunk) -> Command:
        trust, schedule, rows = self._strategy.trust, self._schedule, chunk.actions
        change = self._motion.next_change(now)
        if isinstance(trust, Fixed | Minimum):
            selected = trust.steps if isinstance(trust, Fixed) else 0
        else:
            selected = faults.check_horizon(chunk.horizon, trust, self._horizon)
        if self._strategy.waits:
            return self._motion.run(now, request_id, rows[:selected], None, selected, overridden=False)

        first = 0.0
        if self._plan is not None:
            schedule.record(change - self._observed)
            if problem := schedule.problem():
                raise Fault(problem)
            # Only rows that really ran are skipped: a plan that ran out has stopped its clock.
            first = self._plan.row_at(change) - self._anchor
        if self._ensemble is not None:
            rows = self._ensemble.add(rows, self._anchor)
        trusted = trust.s_min + schedule.delay if isinstance(trust, Minimum) else selected
        self._ask_at = schedule.ask_at(trusted, self._adaptive.soft_rows if self._adaptive else SOFT_ROWS)
        overridden = 0 < selected < self._ask_at + schedule.delay
        if overridden and self._adaptive and self._adaptive.short == "hold":
            self._plan = None
            return self._motion.run(
                now, request_id, rows[: max(selected, math.ceil(first) + 1)], first, selected, False
            )
        self._plan, trajectory = self._motion.run(now, request_id, rows, first, selected, overridden)
        return self._plan, trajectory
