"""`autohorizon report`."""

import gc
from pathlib import Path

from autohorizon_ros.commands import Options, Outcome
from autohorizon_ros.report.page import write_report


def main(options: Options) -> Outcome:
    paths = [Path(path).expanduser().absolute() for path in options["paths"]]
    out, reference = (
        Path(options[key]).expanduser().absolute() if key in options else None for key in ("out", "reference")
    )
    gc.disable()  # a long bag makes millions of objects and no cycles, and each collection would walk them all
    figures = write_report(paths, out, reference)
    lines = [
        line for run in figures["runs"] for line in (f"{run['bag']}:", *(f"  {text}" for text in run["diagnosis"]))
    ]
    return Outcome("\n".join([*lines, f"report: {figures['report']}"]), figures)
