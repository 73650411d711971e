"""The time and the peak memory of loading a full-size checkpoint and inferring once, in each format.

    python benchmarks/memory.py DIR

It needs 14 GB of disk in DIR and 18 GB of memory.
"""

import math
import multiprocessing
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from full_size import write_checkpoint
from safetensors.numpy import save_file

from autohorizon_ros.bench.workload import Workload
from autohorizon_ros.checkpoints.pytorch import counterparts
from autohorizon_ros.model.layout import Sizes
from autohorizon_ros.policy import load_policy
from autohorizon_ros.policy.source import USUAL_FRAME
from autohorizon_ros.settings.policy import OPENPI_CAMERAS
from autohorizon_ros.station.layout import START_POSE

WEIGHTS = 2 * sum(map(math.prod, Sizes().shapes().values()))  # bytes, in bfloat16


def write_safetensors(folder: Path) -> None:
    """The values need not be in the right order, so long as the shapes are torch's."""
    shutil.copytree(folder.with_name("orbax"), folder, ignore=shutil.ignore_patterns("params"))
    tensors: dict[str, Any] = {}
    for name, shape in Sizes().shapes().items():
        parts = counterparts(name)
        layers, shape = (shape[0], shape[1:]) if "{}" in parts[0] else (1, shape)
        if name.endswith(("bias", "scale")):
            torch: tuple[int, ...] = (-1,)
        elif name.endswith("_embedding"):
            torch = shape[-2:]
        elif name.endswith("img/embedding/kernel"):
            torch = shape[::-1]
        else:
            torch = (-1, shape[-2]) if "q_einsum" in name or "MultiHead" in name else (shape[-1], -1)
        for layer, values in enumerate(Workload().tensor(name).reshape(layers, len(parts), -1)):
            tensors |= {part.format(layer): value.reshape(torch) for part, value in zip(parts, values, strict=True)}
    save_file(tensors, folder / "model.safetensors")


def measure(folder: Path) -> None:
    started = time.perf_counter()
    policy = load_policy(folder)
    loaded = time.perf_counter()
    policy.infer(dict.fromkeys(OPENPI_CAMERAS, np.zeros(USUAL_FRAME, np.uint8)), START_POSE, "put the ball in the box")
    peak = 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    print(f"{folder.name}: {loaded - started:.0f} s, {peak / 2**30:.2f} GiB, {peak / WEIGHTS:.2f} times the weights")


def apart(work: Callable[..., None], *arguments: Any) -> None:
    process = multiprocessing.get_context("spawn").Process(target=work, args=arguments)
    process.start()
    process.join()


if __name__ == "__main__":
    root = Path(sys.argv[1])
    for kind, writer in (("orbax", write_checkpoint), ("safetensors", write_safetensors)):
        if not (root / kind).exists():
            apart(writer, root / kind)
    for checkpoint in sorted(root.iterdir()):  # and any other that has been put there
        apart(measure, checkpoint)
