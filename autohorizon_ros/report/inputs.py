"""From the paths that a user gives to runs and to the rows of the comparison."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, create_model

from autohorizon_ros.analysis.bag_reader import bags_in, files_of
from autohorizon_ros.analysis.episodes import Episode
from autohorizon_ros.analysis.metrics import METRICS, differences_of, result_of
from autohorizon_ros.analysis.run import Run
from autohorizon_ros.analysis.tally import Tally
from autohorizon_ros.checkpoints.documents import read_document
from autohorizon_ros.errors import InputError

Row = dict[str, Any]  # a result of `eval`, with a `label`
Interval = tuple[float, float] | None


class Difference(BaseModel):
    value: float | None
    interval: Interval


class Cell(BaseModel):
    task: str
    strategy: str
    latency_ms: float
    episodes: int
    faults: list[str]
    intervals: dict[str, Interval]
    baseline: str | None = None
    differences: dict[str, Difference] | None = None


_metrics: dict[str, Any] = dict.fromkeys(METRICS, (float | None, ...))
Result: Any = create_model("Result", __base__=Cell, **_metrics)


class Evaluation(BaseModel):
    results: list[Result]


def gather(paths: Sequence[Path]) -> tuple[list[Run], list[Row], list[str]]:
    """A path is a bag, a folder of bags such as a trial's, or the results of `eval`. Also says what was left out."""
    runs, rows, notes = [], [], []
    for path in dict.fromkeys(paths):
        file = path / "results.json" if (path / "results.json").exists() else path
        if file.suffix == ".json":
            for result in read_document(file, Evaluation).model_dump()["results"]:
                rows.append(
                    result | {"label": f"{result['task']}: {result['strategy']} at {result['latency_ms']:g} ms"}
                )
        elif path.is_dir() and not files_of(path) and (bags := bags_in(path)):
            for bag in bags:
                try:
                    runs.append(Run(bag))
                except InputError as error:  # a sitting that ended at once must not hide the others
                    notes.append(f"Left out: {error}")
        else:
            runs.append(Run(path))
    if not (runs or rows):
        raise InputError("; ".join(notes) or "there are no results to report")
    return runs, [*_rows_of(runs), *rows], notes


def _rows_of(runs: Sequence[Run]) -> list[Row]:
    """One for each strategy of each bag, and for each candidate of each trial, whichever bags it is in."""
    plain: dict[str, list[Tally]] = defaultdict(list)
    trials: dict[Path, dict[str, list[tuple[Episode, Tally]]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        in_a_trial = any(episode.candidate for episode in run.episodes) or (run.bag.path.parent / "trial.json").exists()
        for episode in run.episodes:
            if episode.candidate:
                trials[run.bag.path.parent][episode.candidate].append((episode, run.tally(episode)))
            elif not in_a_trial and (exchanges := run.exchanges_in(episode)):
                bag = f" ({run.bag.path.name})" if len(runs) > 1 else ""
                plain[exchanges[0].request.strategy + bag].append(run.tally(episode))
    rows = [{"label": label} | result_of(tallies) for label, tallies in plain.items()]
    for folder, candidates in trials.items():
        rounds = {
            name: {e.round: t for e, t in candidates[name] if e.success is not None} for name in sorted(candidates)
        }
        baseline = next(iter(rounds))
        for name, own in rounds.items():
            label = f"{name} ({folder.name})" if len(trials) > 1 else name
            row = {"label": label, "discards": len(candidates[name]) - len(own)} | result_of(list(own.values()))
            if name != baseline and (both := sorted(own.keys() & rounds[baseline].keys())):
                pairs = [own[r] for r in both], [rounds[baseline][r] for r in both]
                row |= {"baseline": baseline, "differences": differences_of(*pairs)}
            rows.append(row)
    return rows
