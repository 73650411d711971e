"""`autohorizon eval`."""

import json

from autohorizon_ros.analysis import presentation
from autohorizon_ros.analysis.evaluation import Grid, evaluate, results_of
from autohorizon_ros.commands import Options, Outcome


def main(options: Options) -> Outcome:
    grid = Grid.parse(options, "options")
    results = results_of(evaluate(grid), grid.baseline)
    figures = {"results": results}
    (grid.out / "results.json").write_text(json.dumps(figures, indent=1) + "\n")
    presentation.plot(results, grid.out / "results.png")
    return Outcome(f"{presentation.tables(results)}\n\nresults.json and results.png are in {grid.out}", figures)
