"""Writes a full-size π0.5 checkpoint with random weights, and runs it live through the policy node.

    python benchmarks/full_size.py DIR

It needs 7 GB of disk in DIR and 18 GB of memory. The tokenizer is the tests' stand-in.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from ruamel.yaml import YAML

from autohorizon_ros.analysis.bag_reader import read_messages
from autohorizon_ros.bench.workload import Workload
from autohorizon_ros.model.layout import Sizes
from autohorizon_ros.settings import CONFIG
from autohorizon_ros.station.layout import START_POSE
from autohorizon_ros.training.checkpoint import write_parameters, write_statistics


def write_checkpoint(folder: Path) -> None:
    rng = np.random.default_rng(0)
    settings = YAML().load(CONFIG / "policy.example.yaml")
    settings["tokenizer"] = str(Path(__file__).resolve().parents[1] / "test" / "data" / "tokenizer.model")
    # Narrow statistics keep the random rows near the start pose, so that the executor runs them.
    spread = rng.normal(0, 0.01, (1000, 14))
    write_statistics(folder, START_POSE + 50 * spread, spread + START_POSE * ~np.array(settings["relative"]))
    YAML().dump(settings, folder / "policy.yaml")
    write_parameters(folder, {name: Workload().tensor(name) for name in Sizes().shapes()})


def main(folder: Path) -> None:
    checkpoint = folder / "checkpoint"
    if not (checkpoint / "params").exists():
        write_checkpoint(checkpoint)
    command = [str(Path(sys.executable).with_name("autohorizon")), "run", "--json", "episodes:=1"]
    done = subprocess.run([*command, f"checkpoint:={checkpoint}", f"out:={folder}"], check=True, stdout=subprocess.PIPE)
    chunks = read_messages(Path(json.loads(done.stdout)["bag"]), "ActionChunk")
    if not chunks:
        raise SystemExit("no chunk came within the episode")
    for chunk in chunks:
        finite = "finite" if np.isfinite(chunk.actions).all() else "NOT FINITE"
        steps = chunk.horizon.execution_steps
        print(f"{chunk.rows} x {chunk.joints}, {finite}, horizon {steps}, {chunk.inference_seconds:.2f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
