"""An evaluation's results as tables and as a plot."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate

Results = Sequence[dict[str, Any]]

# Metric: heading and format.
COLUMNS = {
    "success_rate": ("success", ".0%"),
    "successes_per_minute": ("per minute", ".1f"),
    "hold_fraction": ("hold", ".3f"),
    "seam_accel": ("seam", ".0f"),
    "seam_accel_p99": ("seam p99", ".0f"),
    "chunk_accel_p99": ("chunk p99", ".0f"),
    "selected_horizon": ("selected", ".1f"),
    "executed_horizon": ("executed", ".1f"),
    "overrun_fraction": ("overrun", ".2f"),
    "calls_per_second": ("calls/s", ".1f"),
    "limited_fraction": ("limited", ".2f"),
}
HEADLINES = ("success_rate", "successes_per_minute", "hold_fraction", "seam_accel_p99")
IDENTITY = ("task", "strategy", "latency_ms")


def figure_text(metric: str, value: float | None, interval: Sequence[float] | None = None) -> str:
    style = COLUMNS[metric][1]
    if value is None:
        return "-"
    return f"{value:{style}}" + (f" ({interval[0]:{style}} to {interval[1]:{style}})" if interval else "")


def tables(results: Results) -> str:
    """Markdown. Only two columns show their 95% intervals; the JSON has them all."""
    rows = [
        [figure_text(m, r[m], r["intervals"][m] if m in HEADLINES[:2] else None) for m in COLUMNS] + [len(r["faults"])]
        for r in results
    ]
    text = _table(results, rows, [*(heading for heading, _ in COLUMNS.values()), "faults"])
    if compared := [r for r in results if "differences" in r]:
        rows = [[figure_text(m, **r["differences"][m]) for m in HEADLINES] for r in compared]
        table = _table(compared, rows, [COLUMNS[m][0] for m in HEADLINES])
        text += f"\n\nPaired differences from {compared[0]['baseline']}:\n\n{table}"
    return text


def _table(results: Results, rows: Sequence[Sequence[object]], headings: list[str]) -> str:
    named = [[r["task"], r["strategy"], f"{r['latency_ms']:g}", *row] for r, row in zip(results, rows, strict=True)]
    return str(tabulate(named, ["task", "strategy", "ms", *headings], "github", disable_numparse=True))


def plot(results: Results, path: Path) -> None:
    """A row of panels for each task: the strategies side by side, with one mark and interval for each latency."""
    import matplotlib  # slow to import, and the report does without it
    from matplotlib.figure import Figure

    tasks, strategies, latencies = (list(dict.fromkeys(r[key] for r in results)) for key in IDENTITY)
    height = 0.8 + len(tasks) * (0.9 + len(strategies) * (0.15 + 0.07 * len(latencies)))
    figure = Figure(figsize=(13, height), layout="constrained")
    panels = figure.subplots(len(tasks), len(HEADLINES), sharey=True, squeeze=False)
    colours = matplotlib.colormaps["viridis"](np.linspace(0, 0.85, len(latencies)))
    marks = {}
    for result in results:
        rank = latencies.index(result["latency_ms"])
        y = strategies.index(result["strategy"]) + 0.7 * ((rank + 0.5) / len(latencies) - 0.5)
        for panel, metric in zip(panels[tasks.index(result["task"])], HEADLINES, strict=True):
            panel.set_title(f"{result['task']}: {metric}", fontsize=10)
            panel.grid(axis="x", alpha=0.3)
            if result[metric] is not None:
                panel.plot(result["intervals"][metric], [y, y], color=colours[rank], linewidth=1)
                (marks[f"{result['latency_ms']:g} ms"],) = panel.plot(result[metric], y, "o", color=colours[rank], ms=4)
    panels[0, 0].set_yticks(range(len(strategies)), strategies)
    panels[0, 0].set_ylim(len(strategies) - 0.5, -0.5)
    figure.legend(marks.values(), marks, loc="outside lower center", ncols=len(marks))
    figure.savefig(path, dpi=90)
