"""The same episodes live over DDS and in virtual time, at 200 ms. Run it on an idle machine.

python benchmarks/live.py DIR
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate

from autohorizon_ros.analysis.bag_reader import read_messages
from autohorizon_ros.analysis.presentation import COLUMNS, figure_text

STRATEGIES = ("autohorizon", "rtc", "autohorizon_rtc", "moh_rtc")
SHOWN = ("success_rate", "successes_per_minute", "hold_fraction", "seam_accel", "executed_horizon", "calls_per_second")


def run(command: str, strategy: str, out: Path) -> Any:
    options = ["--strategy", strategy, "--latency-ms", "200", "--episodes", "10", "--out", str(out), "--json"]
    return json.loads(subprocess.check_output([Path(sys.executable).with_name("autohorizon"), command, *options]))


def main(out: Path) -> None:
    rows = []
    for strategy in STRATEGIES:
        live, virtual = run("demo", strategy, out), run("eval", strategy, out)["results"][0]
        chunks = read_messages(Path(live["bag"]), "ActionChunk")
        inference = f"{np.median([chunk.inference_seconds for chunk in chunks]) * 1000:.0f}"
        for where, figures, milliseconds in (("live", live, inference), ("virtual", virtual, "-")):
            rows.append([strategy, where, *(figure_text(metric, figures[metric]) for metric in SHOWN), milliseconds])
    headings = ["strategy", "time", *(COLUMNS[metric][0] for metric in SHOWN), "inference, ms"]
    print(tabulate(rows, headings, "github", disable_numparse=True))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
