"""The runs in a bag, with their verdicts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from autohorizon_ros.control.states import LATCHED, UNDER_WAY
from autohorizon_ros.stamps import seconds_of


@dataclass(frozen=True)
class Episode:
    start: float
    end: float
    success: bool | None = None  # None without a verdict
    fault: str = ""
    task: str = ""  # the simulator's
    seed: int = 0
    candidate: str = ""  # a trial's
    round: int = 0


def episodes_of(results: Sequence[Any], verdicts: Sequence[Any], statuses: Sequence[Any], end: float) -> list[Episode]:
    """From EpisodeResult, TrialVerdict and ExecutorStatus messages. The bag ends at `end`."""
    judged = [Episode(seconds_of(r.start), seconds_of(r.end), r.success, r.fault, r.task, r.seed) for r in results]
    for v in verdicts:
        success = None if v.verdict == "discard" else v.verdict == "success"
        judged.append(
            Episode(seconds_of(v.start), seconds_of(v.end), success, v.fault, candidate=v.candidate, round=v.round)
        )
    others = [run for run in _runs(statuses, end) if not any(run.start < e.end and e.start < run.end for e in judged)]
    return sorted(judged + others, key=lambda episode: episode.start)


def _runs(statuses: Sequence[Any], end: float) -> Iterator[Episode]:
    start = None
    for status in statuses:
        if status.state in UNDER_WAY:
            # Its first request goes out just before the status does.
            start = seconds_of(status.stamp) - 0.01 if start is None else start
        elif start is not None:
            yield Episode(start, seconds_of(status.stamp), fault=status.cause if status.state in LATCHED else "")
            start = None
    if start is not None:
        yield Episode(start, end)
