"""The metrics of a set of episodes, with 95% intervals. docs/strategies.md defines them."""

from collections.abc import Callable, Sequence
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest

from autohorizon_ros.analysis.tally import Tally

RESAMPLES = 1000

Counts = NDArray[np.int_]  # (resamples, episodes): how often each episode is drawn
Metric = Callable[[Sequence[Tally], Counts], NDArray[np.float64]]  # NaN where it is undefined


def _ratio(above: Callable[[Tally], float], below: Callable[[Tally], float]) -> Metric:
    def metric(tallies: Sequence[Tally], counts: Counts) -> NDArray[np.float64]:
        numerator, denominator = (counts @ np.array([part(t) for t in tallies], float) for part in (above, below))
        return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan))

    return metric


def _quantile(field: str, level: float) -> Metric:
    def metric(tallies: Sequence[Tally], counts: Counts) -> NDArray[np.float64]:
        samples = [getattr(t, field) for t in tallies]
        values, owners = np.concatenate(samples), np.repeat(np.arange(len(samples)), [len(s) for s in samples])
        order = values.argsort()
        values, owners = values[order], owners[order]
        ranks = (drawn[owners].cumsum() for drawn in counts)
        return np.array([values[r.searchsorted(level * r[-1])] if r.any() else np.nan for r in ranks])

    return metric


METRICS: dict[str, Metric] = {
    "success_rate": _ratio(attrgetter("success"), lambda _: 1),
    "successes_per_minute": _ratio(attrgetter("success"), lambda t: t.seconds / 60),
    "hold_fraction": _ratio(attrgetter("held_ticks"), attrgetter("ticks")),
    "braking_fraction": _ratio(attrgetter("braking_ticks"), attrgetter("ticks")),
    "seam_accel": _quantile("seam_accels", 0.5),
    "seam_accel_p99": _quantile("seam_accels", 0.99),
    "chunk_accel": _quantile("chunk_accels", 0.5),
    "chunk_accel_p99": _quantile("chunk_accels", 0.99),
    "overrun_fraction": _ratio(attrgetter("overrun_rows"), lambda t: sum(t.executed)),
    "override_fraction": _ratio(attrgetter("overridden"), lambda t: len(t.selected)),
    "selected_horizon": _ratio(lambda t: sum(t.selected), lambda t: len(t.selected)),
    "executed_horizon": _ratio(lambda t: sum(t.executed), lambda t: len(t.executed)),
    "calls_per_second": _ratio(attrgetter("calls"), attrgetter("seconds")),
    "limited_fraction": _ratio(attrgetter("limited_ticks"), attrgetter("ticks")),
}

Interval = tuple[float, float] | None


def estimate(name: str, tallies: Sequence[Tally]) -> tuple[float | None, Interval]:
    """The metric and its interval: Wilson's for the success rate, and a bootstrap over episodes for the rest."""
    if not tallies:
        return None, None
    value, interval = _summarise(METRICS[name](tallies, _draws(len(tallies))))
    if name == "success_rate":
        low, high = binomtest(sum(t.success for t in tallies), len(tallies)).proportion_ci(method="wilson")
        interval = float(low), float(high)
    return value, interval


def paired_difference(
    name: str, tallies: Sequence[Tally], baseline: Sequence[Tally], factor: float = 1.0
) -> tuple[float | None, Interval]:
    """The metric less `factor` times the baseline's. Both must list the same seeds in the same order."""
    draws = _draws(len(tallies))
    return _summarise(METRICS[name](tallies, draws) - factor * METRICS[name](baseline, draws))


def _draws(episodes: int) -> Counts:
    """The first row is the sample itself."""
    resamples = np.random.default_rng(0).multinomial(episodes, np.full(episodes, 1 / episodes), RESAMPLES)
    return np.vstack([np.ones(episodes, int), resamples])


def _summarise(values: NDArray[np.float64]) -> tuple[float | None, Interval]:
    if np.isnan(values[0]):
        return None, None
    low, high = np.nanquantile(values[1:], [0.025, 0.975])
    return float(values[0]), (float(low), float(high))
