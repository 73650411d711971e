"""What happened when: a run on one grid of time, its holds, and its latencies."""

import math
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.analysis.run import Run
from autohorizon_ros.analysis.signals import sampled
from autohorizon_ros.analysis.tally import clocks, is_held, rows_run
from autohorizon_ros.stamps import seconds_of

PERIOD = 0.02  # s; a longer one if there would be too many samples
STAGES = (
    "age of the frames",
    "fresh frames, resizing",
    "inference",
    "transport, padding",
    "planning",
    "delivery margin",
)

Span = tuple[float, float]


class Course:
    def __init__(self, run: Run, most_samples: int) -> None:
        self.run = run
        self.period = PERIOD * max(math.ceil((run.end - run.start) / PERIOD / most_samples), 1)
        self.times = run.start + self.period * np.arange(math.floor((run.end - run.start) / self.period) + 1)
        self.limited, self.measured = (sampled(s, run.joints, self.times) for s in (run.commanded, run.measured))
        self.raw = np.full((len(self.times), len(run.joints)), np.nan)  # each is (times, joints)
        self.in_a_run = np.zeros(len(self.times), bool)
        self.holds: list[Span] = []
        self.executed: dict[int, tuple[int, int]] = {}  # by request: the first row, and the one after the last
        for episode in run.episodes:
            for plan, clock in clocks(run.plans_in(episode), episode.end):
                ticks = plan.start + plan.period * np.arange(len(clock))
                self.in_a_run[self._between(ticks[0], ticks[-1])] = True
                edges = np.flatnonzero(np.diff(is_held(plan, clock), prepend=False, append=False))
                self.holds += zip(ticks[edges[::2]], ticks[edges[1::2]], strict=True)
                if len(plan.rows):
                    self.executed[plan.request_id] = rows_run(plan, clock)
                    self._draw(ticks, clock, plan.rows)
        if not run.plans:  # a bag's sensors were played, so the chunks stand alone
            for exchange, following in pairwise([*run.exchanges, None]):
                if exchange and (rows := exchange.actions) is not None and (info := run.info_at(exchange.asked)):
                    shown = round((following.asked - exchange.asked) * info.rate) if following else len(rows)
                    clock = np.arange(min(shown, len(rows)), dtype=float)
                    self._draw(exchange.asked + clock / info.rate, clock, rows)

    @cached_property
    def states(self) -> list[tuple[str, str, Span]]:
        """Each state of the executor, with its cause."""
        statuses = self.run.statuses
        times = [*(max(seconds_of(status.stamp), self.run.start) for status in statuses), self.run.end]
        return [(status.state, status.cause, span) for status, span in zip(statuses, pairwise(times), strict=False)]

    @cached_property
    def latencies(self) -> NDArray[np.float64]:
        """(exchanges, STAGES) in ms, on the recorder's clock. NaN where a stage is not in the bag."""
        moments = []
        for e in self.run.exchanges:
            inferred = e.observed + (e.chunk.inference_seconds if e.chunk else math.nan)
            moments.append(
                [e.filmed, e.asked, e.observed, inferred, e.answered, e.planned, e.plan.start if e.plan else math.nan]
            )
        return np.asarray(1000 * np.diff(np.reshape(moments, (-1, len(STAGES) + 1)), axis=1).clip(min=0))

    def widest_gap(self, first: NDArray[np.float64], second: NDArray[np.float64]) -> tuple[float, str, float]:
        """Between two of the motions, over the arm joints and while a policy ran: its size, joint and time."""
        gaps = np.nan_to_num(np.abs(first - second)) * self.in_a_run[:, None] * self.run.arm_joints
        if not gaps.size:
            return 0.0, "", 0.0
        sample, joint = np.unravel_index(gaps.argmax(), gaps.shape)
        return float(gaps[sample, joint]), self.run.joints[joint], float(self.times[sample])

    def _between(self, start: float, end: float) -> slice:
        return slice(*self.times.searchsorted([start, end]))

    def _draw(self, ticks: NDArray[np.float64], clock: NDArray[np.number], rows: NDArray[np.float64]) -> None:
        if len(ticks) and rows.shape[1] == self.raw.shape[1]:
            at = np.interp(self.times[span := self._between(ticks[0], ticks[-1])], ticks, clock).clip(0, len(rows) - 1)
            before, share = at.astype(int), (at % 1)[:, None]
            self.raw[span] = rows[before] * (1 - share) + rows.take(before + 1, axis=0, mode="clip") * share
