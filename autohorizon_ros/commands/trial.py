"""`autohorizon trial`."""

import hashlib
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec

import numpy as np

from autohorizon_ros.claims import claim
from autohorizon_ros.commands import Options, Outcome
from autohorizon_ros.errors import InputError
from autohorizon_ros.graph.description import describe
from autohorizon_ros.graph.supervisor import supervise
from autohorizon_ros.nodes.operator import RunEnded, operating
from autohorizon_ros.settings.station import StationSettings
from autohorizon_ros.trial import design as designs
from autohorizon_ros.trial.keyboard import single_keys
from autohorizon_ros.trial.sitting import Sitting


def main(options: Options) -> Outcome:
    design = designs.Design(designs.Options.parse(options, "options"))
    first, *rivals = design.candidates.values()
    graph = describe(first, operated=True, rivals=rivals)
    simulated, ramps = first.robot == "sim", not np.isnan(StationSettings.read(first.station).pose("start")).any()
    if not (simulated or ramps):
        raise InputError(f"{first.station}: a trial needs a `start` pose for each arm")
    if not sys.stdin.isatty():
        raise InputError("a trial takes its keys from a terminal; `autohorizon eval` compares without an operator")
    if not claim(hashlib.sha256(bytes(design.folder.resolve())).hexdigest()):
        raise InputError(f"another trial is running in {design.folder}")
    design.commit()

    def sit(running: Callable[[], bool]) -> None:
        with operating(first.namespace, running) as operator, single_keys(), suppress(RunEnded):
            Sitting(operator, design, simulated, ramps).conduct(slots)

    status, log = 0, design.folder / "nodes.log"
    if slots := design.remaining():
        os.environ.update(graph.environment)
        with log.open("a+", errors="replace") as file:  # the nodes would give the candidates away
            begins = file.tell()
            status = supervise(graph, sit, file)
            file.seek(begins)
            sys.stderr.writelines(line for line in file if line.startswith("error: "))
    total, left = len(design.slots), len(design.remaining())
    figures = {"runs": total, "judged": total - left, "folder": str(design.folder)}
    if left:
        return Outcome(
            f"{total - left} of {total} runs are judged; the same command goes on. The nodes' log is {log}",
            figures,
            status,
        )
    if not all(map(find_spec, ("plotly", "jinja2", "scipy"))):
        return Outcome(
            f"All {total} runs are judged. For the results: autohorizon report {design.folder}", figures, status
        )
    from autohorizon_ros.report.page import write_report  # the robot's side may be without its libraries

    report = write_report([design.folder])
    lines = [f"{row['label']}: {row['successes']} of {row['episodes']} succeeded" for row in report["results"]]
    return Outcome("\n".join([*lines, f"report: {report['report']}"]), figures | report, status)
