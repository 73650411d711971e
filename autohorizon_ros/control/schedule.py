"""When to ask ahead, given the delay d: the rows that run between an observation and the use of its chunk."""

import math
from collections import deque

from autohorizon_ros.control.exchange import PolicyTraits
from autohorizon_ros.control.robot import Timing
from autohorizon_ros.control.strategies import SOFT_ROWS, Strategy
from autohorizon_ros.errors import InputError

REMEMBERED = 10  # delays
PERSISTENT = 3  # delays in a row that do not fit are more than a hiccup
OBSERVATION_AGE = 0.02  # s, assumed until a delay has been measured


class Schedule:
    def __init__(self, horizon: int, rate: float, timing: Timing, latency: float) -> None:
        self._horizon, self._scale, self._row_rate = horizon, timing.speed_scale, rate * timing.speed_scale
        self._longest = (horizon - SOFT_ROWS) // 2
        # A new point takes effect up to two periods after the margin.
        self._delays = deque([OBSERVATION_AGE + latency + timing.margin + 2 * timing.period], REMEMBERED)

    def record(self, seconds: float) -> None:
        self._delays.append(seconds)

    @property
    def needed(self) -> int:
        """The longest recent delay."""
        return self._rows(max(self._delays))

    @property
    def delay(self) -> int:
        """The forecast: what is needed, as far as it fits the chunk."""
        return min(self.needed, self._longest)

    def ask_at(self, trusted: int, soft_rows: int) -> int:
        """The row at which to ask so that the successor arrives as the `trusted` rows end.

        It is earlier if that would leave fewer than `soft_rows` to blend with, and never before the delay.
        """
        return max(min(trusted, self._horizon - soft_rows) - self.delay, self.delay)

    def problem(self) -> str:
        """Empty while asking ahead can keep up."""
        seconds = min(list(self._delays)[-PERSISTENT:])
        if self._rows(seconds) <= self._longest:
            return ""
        scale = math.floor(100 * self._scale * self._longest / (seconds * self._row_rate)) / 100
        slower = f"set speed_scale to {scale:g} or less, " if scale >= 0.05 else ""
        return (
            f"a delay of {seconds * 1000:.0f} ms is {self._rows(seconds)} rows, and asking ahead needs twice that plus "
            f"{SOFT_ROWS} in a horizon of {self._horizon}: {slower}speed up the policy, or use a strategy that waits"
        )

    def _rows(self, seconds: float) -> int:
        return math.ceil(seconds * self._row_rate - 1e-6)


def schedule_for(strategy: Strategy, policy: PolicyTraits, timing: Timing) -> Schedule:
    """Refuses a strategy that this policy cannot serve, or cannot serve in time."""
    strategy.require_fit(policy.horizon, policy.is_mixture)
    schedule = Schedule(policy.horizon, policy.rate, timing, policy.latency)
    if not strategy.waits and (problem := schedule.problem()):
        raise InputError(f"strategy {strategy.text} cannot start: {problem}")
    return schedule
