"""Where a run leaves what is known: the checkpoint's statistics, and a reference bag's path."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from autohorizon_ros.analysis.run import Run
from autohorizon_ros.analysis.signals import sampled
from autohorizon_ros.errors import InputError

FAR_SHARE, FAR_LEAST = 0.5, 0.05  # far outside is beyond the percentiles by half their distance, and at least by this
OFF_THE_PATH = 0.25  # rad, on any arm joint
REFERENCE_PERIOD, QUERY_PERIOD = 0.04, 0.1  # s


class Outlier(NamedTuple):
    kind: str  # state or action
    joint: str
    count: int  # type: ignore[assignment]  # of requests
    first: float  # when
    worst: float
    low: float
    high: float


class Departure(NamedTuple):
    episode: int  # from 1
    time: float
    joint: str


class Comparison(NamedTuple):
    times: NDArray[np.float64]
    distances: NDArray[np.float64]  # rad, to the nearest pose of the reference, whenever it was there
    departures: list[Departure]


def outliers(run: Run) -> list[Outlier] | None:
    """None if the bag has no statistics."""
    found: dict[tuple[str, int], tuple[float, Outlier]] = {}
    known = False
    for exchange in run.exchanges:
        if (policy := run.policy_at(exchange.asked)) is None:
            continue
        described, state = policy.description, exchange.request.state
        tables = {"state": (state[None], described.state_low, described.state_high)}
        if (actions := exchange.actions) is not None and len(relative := policy.settings.get("relative", ())) == len(
            state
        ):
            tables["action"] = actions - state * np.array(relative), described.action_low, described.action_high
        for kind, (values, low, high) in tables.items():
            if len(low) != len(state):
                continue
            known, beyond = True, np.maximum(np.array(low) - values, values - np.array(high))
            for j in np.flatnonzero(
                beyond.max(axis=0) > np.maximum(FAR_SHARE * np.subtract(high, low), FAR_LEAST)
            ).tolist():
                row = beyond[:, j].argmax()
                most, seen = found.get(
                    (kind, j), (0.0, Outlier(kind, run.joints[j], 0, exchange.asked, 0.0, low[j], high[j]))
                )
                worst = float(values[row, j]) if beyond[row, j] > most else seen.worst
                found[kind, j] = max(most, beyond[row, j]), seen._replace(count=seen.count + 1, worst=worst)
    return sorted((outlier for _, outlier in found.values()), key=lambda o: o.first) if known else None


def compare_paths(run: Run, reference: Run) -> Comparison:
    joints = [name for name, is_arm in zip(run.joints, run.arm_joints, strict=True) if is_arm]
    known = np.concatenate([poses for _, poses in _paths(reference, joints, REFERENCE_PERIOD)])
    if not len(known):
        raise InputError(f"the reference {reference.bag.path} has no joint states of {', '.join(joints)}")
    tree = KDTree(np.unique(known.round(2), axis=0))
    times, distances, departures = [], [], []
    for number, (at, poses) in enumerate(_paths(run, joints, QUERY_PERIOD), start=1):
        gaps, nearest = tree.query(poses, p=np.inf)
        times += [*at, np.nan]
        distances += [*gaps, np.nan]
        for first in np.flatnonzero(gaps > OFF_THE_PATH)[:1]:
            departures.append(
                Departure(number, at[first], joints[np.abs(poses[first] - tree.data[nearest[first]]).argmax()])
            )
    return Comparison(np.array(times), np.array(distances), departures)


def _paths(run: Run, joints: list[str], period: float) -> list[tuple[NDArray[np.float64], NDArray[np.float64]]]:
    """The measured poses of each episode, with their times."""
    paths = []
    for start, end in [(episode.start, episode.end) for episode in run.episodes] or [(run.start, run.end)]:
        poses = sampled(run.measured, joints, times := np.arange(start, end, period))
        whole = np.isfinite(poses).all(axis=1)
        paths.append((times[whole], poses[whole]))
    return paths
