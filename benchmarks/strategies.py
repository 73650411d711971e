"""The trials behind docs/strategies.md, as Markdown. An interrupted run resumes.

python benchmarks/strategies.py DIR tuning    the choices of the adaptive strategies, on the tuning seeds
python benchmarks/strategies.py DIR trials    all strategies, on the evaluation seeds
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tabulate import tabulate

from autohorizon_ros.analysis.evaluation import Cell, Grid, evaluate, results_of
from autohorizon_ros.analysis.metrics import estimate, paired_difference
from autohorizon_ros.analysis.presentation import figure_text, plot, tables
from autohorizon_ros.analysis.tally import Tally
from autohorizon_ros.control.strategies import STRATEGIES
from autohorizon_ros.station.tasks import TASKS

TUNING_SEED = 100_000
COMPARED = tuple(name for name in STRATEGIES if name != "autohorizon_custom")
S_MIN = tuple(f"rtc:s_min={rows}" for rows in (10, 15, 20, 35))
OURS = "autohorizon_rtc"

Episodes = dict[Cell, list[Tally]]


def tuning(out: Path) -> None:
    ours = (
        "soft_rows=5",
        "soft_rows=15",
        "soft_rows=25",
        "soft_rows=30",
        "beta=5",
        "attention=unguided",
        "mask_end=horizon",
        "soft_rows=25,mask_end=horizon",
        "schedule=zeros",
        "soft_rows=30,schedule=zeros",
    )
    episodes: Episodes = {}
    for name, options, count in (
        (OURS, ours, 80),
        ("moh_rtc", ("mask_end=chunk", "mask_end=horizon", "short=hold"), 30),
    ):
        names, tasks = tuple(f"{name}:{option}" for option in options), ("ball_in", "moving_ball")
        episodes |= evaluate(
            Grid(strategy=names, task=tasks, latency_ms=(200,), episodes=count, seed=TUNING_SEED, out=out)
        )
    print(tables(results_of(episodes, None)))


def trials(out: Path) -> None:
    def run(names: Sequence[str], latencies: tuple[float, ...], count: int) -> Episodes:
        return evaluate(Grid(strategy=tuple(names), task=tuple(TASKS), latency_ms=latencies, episodes=count, out=out))

    episodes = run(COMPARED, (0, 200), 100) | run(COMPARED, (117, 300), 30)
    order = sorted(episodes, key=lambda c: (list(TASKS).index(c.task), COMPARED.index(c.strategy), c.latency_ms))
    results = results_of({cell: episodes[cell] for cell in order}, None)
    plot(results, out / "strategies.png")
    print("## All strategies", tables(results), sep="\n\n", end="\n\n")
    sweep = run(S_MIN, (200,), 100)
    print("## RTC's s_min", tables(results_of(sweep, None)), sep="\n\n", end="\n\n")
    fixed = run([f"fixed:steps={steps}" for steps in (10, 15, 35)] + ["autohorizon_custom:stitching=paper"], (0,), 30)
    print("## Other horizons", tables(results_of(fixed, None)), sep="\n\n", end="\n\n")
    print("## Paired differences", aims(episodes | sweep), sep="\n\n", end="\n\n")
    print("## Selected horizons", horizons(episodes | fixed), sep="\n\n")


def aims(episodes: Episodes) -> str:
    rows = []
    for task in TASKS:

        def cell(strategy: str, latency: float = 200, task: str = task) -> list[Tally]:
            return episodes[Cell(task, strategy, latency, 0)]

        def value(metric: str, strategy: str) -> float:
            return estimate(metric, cell(strategy))[0] or 0.0

        calls = value("calls_per_second", OURS)
        best = max(("rtc", *S_MIN), key=lambda name: value("successes_per_minute", name))
        alike = min(("rtc", *S_MIN), key=lambda name: abs(value("calls_per_second", name) - calls))
        for against, metric, others, factor in (
            ("itself at 0 ms", "success_rate", cell(OURS, 0), 1.0),
            ("half of `async`", "seam_accel_p99", cell("async"), 0.5),
            ("`autohorizon`", "successes_per_minute", cell("autohorizon"), 1.0),
            ("twice `autohorizon`", "successes_per_minute", cell("autohorizon"), 2.0),
            (f"the best, `{best}`", "successes_per_minute", cell(best), 1.0),
            (f"as many calls, `{alike}`", "successes_per_minute", cell(alike), 1.0),
        ):
            rows.append(
                [task, metric, against, figure_text(metric, *paired_difference(metric, cell(OURS), others, factor))]
            )
    return str(tabulate(rows, ["task", "metric", f"`{OURS}` at 200 ms less", "difference"], "github"))


def horizons(episodes: Episodes) -> str:
    rows = []
    for name in dict.fromkeys(cell.strategy for cell in episodes if cell.strategy.startswith(("auto", "moh"))):
        steps = np.array(
            [n for c, tallies in episodes.items() if c.strategy == name for t in tallies for n in t.selected]
        )
        shares = np.bincount(steps) / len(steps)
        common = ", ".join(f"{n}: {shares[n]:.1%}" for n in np.argsort(-shares)[:5] if shares[n])
        rows.append([name, len(steps), f"{steps.min()} to {steps.max()}", f"{steps.mean():.1f}", common])
    return str(tabulate(rows, ["strategy", "chunks", "range", "mean", "most often"], "github"))


if __name__ == "__main__":
    {"tuning": tuning, "trials": trials}[sys.argv[2]](Path(sys.argv[1]))
