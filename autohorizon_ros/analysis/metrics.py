"""The metrics of a set of episodes, with 95% intervals. docs/strategies.md defines them."""

from collections import Counter
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
        if not len(values):
            return np.full(len(counts), np.nan)
        # Bisect on the rank, for all resamples at once, so that the cost does not multiply with the values.
        places = owners[by_owner := owners.argsort(kind="stable")] * len(values) + by_owner
        starts = np.arange(len(samples)) * len(values)
        totals = counts @ np.array([len(s) for s in samples])
        low, high = np.zeros(len(counts), int), np.full(len(counts), len(values) - 1)
        while (low < high).any():
            middle = (low + high) // 2
            up_to = places.searchsorted(starts + middle[:, None], "right") - places.searchsorted(starts)
            enough = (counts * up_to).sum(axis=1) >= level * totals
            low, high = np.where(enough, low, np.minimum(middle + 1, high)), np.where(enough, middle, high)
        return np.where(totals > 0, values[low], np.nan)

    return metric


METRICS: dict[str, Metric] = {
    "success_rate": _ratio(lambda t: bool(t.success), lambda t: t.success is not None),
    "successes_per_minute": _ratio(lambda t: bool(t.success), lambda t: (t.success is not None) * t.seconds / 60),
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
    if name == "success_rate" and (verdicts := [t.success for t in tallies if t.success is not None]):
        from scipy.stats import binomtest  # the robot's side does without it

        low, high = binomtest(sum(verdicts), len(verdicts)).proportion_ci(method="wilson")
        interval = float(low), float(high)
    return value, interval


def figures_of(*tallies: Tally) -> dict[str, float]:
    """The metrics that are defined for these episodes, without intervals."""
    values = {name: float(metric(tallies, np.ones((1, len(tallies)), int))[0]) for name, metric in METRICS.items()}
    return {name: value for name, value in values.items() if not np.isnan(value)}


def result_of(tallies: Sequence[Tally]) -> dict[str, Any]:
    """As `eval --json` gives it."""
    estimates = {name: estimate(name, tallies) for name in METRICS}
    return {
        "episodes": len(tallies),
        "successes": sum(bool(t.success) for t in tallies),
        **{name: value for name, (value, _) in estimates.items()},
        "intervals": {name: interval for name, (_, interval) in estimates.items()},
        "selected_horizons": dict(sorted(Counter(steps for t in tallies for steps in t.selected).items())),
        "faults": [t.fault for t in tallies if t.fault],
    }


def differences_of(tallies: Sequence[Tally], baseline: Sequence[Tally]) -> dict[str, Any]:
    return {
        name: dict(zip(("value", "interval"), paired_difference(name, tallies, baseline), strict=True))
        for name in METRICS
    }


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
