"""Controlled trials in virtual time: every strategy, task and latency meets the same seeds."""

import hashlib
import itertools
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field, PositiveInt
from tqdm import tqdm

from autohorizon_ros.analysis.journal import Journal
from autohorizon_ros.analysis.metrics import differences_of, result_of
from autohorizon_ros.analysis.rollout import Rollout, traits_of
from autohorizon_ros.analysis.tally import Tally
from autohorizon_ros.checkpoints.checkpoint import Checkpoint
from autohorizon_ros.control import strategies
from autohorizon_ros.control.schedule import schedule_for
from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.graph.fit import require_policy_fit, require_simulated_station
from autohorizon_ros.model.engine import keep_compiled_programs
from autohorizon_ros.policy.loading import load
from autohorizon_ros.policy.local import Policy
from autohorizon_ros.schema import Schema
from autohorizon_ros.settings import PACKAGE
from autohorizon_ros.settings.arguments import MAX_LATENCY_MS, MAX_SEED, CheckpointName, UserPath, bundled_checkpoint
from autohorizon_ros.settings.station import SIMULATED_STATION, StationSettings
from autohorizon_ros.station.simulation import Simulation
from autohorizon_ros.station.tasks import task_named
from autohorizon_ros.workers import on_all_cores

Milliseconds = Annotated[float, Field(ge=0, le=MAX_LATENCY_MS)]


class Cell(NamedTuple):
    task: str
    strategy: str
    latency_ms: float
    jitter_ms: float


class Grid(Schema):
    strategy: tuple[str, ...] = (strategies.DEFAULT,)
    task: tuple[str, ...] = ("ball_in",)
    latency_ms: tuple[Milliseconds, ...] = (0.0,)
    jitter_ms: Milliseconds = 0.0
    sweep: tuple[PositiveInt, ...] = ()
    baseline: str | None = None
    episodes: Annotated[int, Field(ge=1, le=10_000)] = 30
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)] = 0
    out: UserPath = Path("runs/eval")
    checkpoint: CheckpointName | None = None
    policy: UserPath | None = None
    station: UserPath = SIMULATED_STATION

    @property
    def cells(self) -> list[Cell]:
        names = [*self.strategy, *(f"fixed:steps={steps}" for steps in self.sweep), *filter(None, [self.baseline])]
        combinations = dict.fromkeys(itertools.product(self.task, names, self.latency_ms))
        return [Cell(*combination, self.jitter_ms) for combination in combinations]

    def checkpoint_for(self, cell: Cell) -> Checkpoint:
        return _checkpoint(self.checkpoint or bundled_checkpoint(Strategy.parse(cell.strategy)), self.policy)


def evaluate(grid: Grid) -> dict[Cell, list[Tally]]:
    """Each cell's episodes, in the order of their seeds. Those already in the journal are not run again."""
    fingerprints = {cell: _checked_fingerprint(grid, cell) for cell in grid.cells}
    seeds = range(grid.seed, grid.seed + grid.episodes)
    keys = {(cell, seed): repr((mark, *cell, seed)) for cell, mark in fingerprints.items() for seed in seeds}
    with Journal(grid.out) as journal:
        missing = [job for job, key in keys.items() if key not in journal]
        tallies = tqdm(
            on_all_cores(partial(_episode, grid), missing), "episodes", len(keys), initial=len(keys) - len(missing)
        )
        for episode, job in zip(tallies, missing, strict=True):
            journal[keys[job]] = episode
        return {cell: [journal[keys[cell, seed]] for seed in seeds] for cell in fingerprints}


def results_of(episodes: dict[Cell, list[Tally]], baseline: str | None) -> list[dict[str, Any]]:
    results = []
    for cell, tallies in episodes.items():
        result = cell._asdict() | result_of(tallies)
        if baseline not in (None, cell.strategy):
            others = episodes[cell._replace(strategy=str(baseline))]
            result |= {"baseline": baseline, "differences": differences_of(tallies, others)}
        results.append(result)
    return results


def _checked_fingerprint(grid: Grid, cell: Cell) -> str:
    """Refuses a cell that cannot run, before any has. Otherwise names all but the seed that its results depend on."""
    checkpoint, strategy = grid.checkpoint_for(cell), Strategy.parse(cell.strategy)
    station, settings = _station(grid.station), checkpoint.require("horizon", "relative", "rate", "cameras")
    task_named(cell.task)
    require_simulated_station(station)
    require_policy_fit(station, settings)
    schedule_for(strategy, traits_of(settings, (cell.latency_ms + cell.jitter_ms) / 1000), station.timing)
    files = [*sorted(checkpoint.folder.rglob("*")), *filter(None, [settings.tokenizer])]
    versions = [
        (file, file.stat().st_size, file.stat().st_mtime_ns)
        for file in files
        if file.is_file() and grid.out.absolute() not in file.parents
    ]
    return hashlib.sha256(repr([_source_digest(), station, settings, strategy, versions]).encode()).hexdigest()[:16]


@cache
def _source_digest() -> str:
    files = sorted([*PACKAGE.glob("*/*.py"), *PACKAGE.glob("station/*.xml")])
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


_station = cache(StationSettings.read)
_checkpoint = cache(Checkpoint)
_simulation = cache(Simulation)


@lru_cache(maxsize=2)
def _policy(checkpoint: Checkpoint, station: Path) -> Policy:
    keep_compiled_programs()
    policy = load(checkpoint.folder, checkpoint.file)
    policy.require_order(list(_station(station).joints))
    return policy


def _episode(grid: Grid, job: tuple[Cell, int]) -> Tally:
    cell, seed = job
    rollout = Rollout(
        _simulation(),
        _station(grid.station),
        _policy(grid.checkpoint_for(cell), grid.station),
        Strategy.parse(cell.strategy),
        cell.latency_ms / 1000,
        cell.jitter_ms / 1000,
    )
    return rollout.run(task_named(cell.task), seed)
