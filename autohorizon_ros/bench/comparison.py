"""Runs the contestants one after another, since two full-size models may not fit in memory."""

import json
import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from autohorizon_ros.bench.workload import Workload
from autohorizon_ros.errors import InputError
from autohorizon_ros.settings import PACKAGE

# Where `make setup` puts openpi, apart from the product's own libraries.
STOCK_FOLDERS = (Path(sys.prefix, "stock"), PACKAGE.parent / ".venv" / "stock")


def compare(workload: Workload, quick: bool) -> dict[str, Any]:
    """`quick` leaves out the float32 reference and the second start."""
    stock_path = [str(folder) for folder in STOCK_FOLDERS if folder.is_dir()][:1]
    if not stock_path and find_spec("openpi") is None:
        raise InputError("stock openpi is not here; `make setup` installs it, or see docs/performance.md")
    stock = _run("stock", workload, *stock_path)  # first, since it needs the most libraries and memory
    with tempfile.TemporaryDirectory() as cache:
        ours = _run("ours", workload, JAX_COMPILATION_CACHE_DIR=cache)
        again = {} if quick else _run("again", workload, JAX_COMPILATION_CACHE_DIR=cache)
    exact = None if quick else _run("float32", workload)["actions"]
    times, floor = ours["ms"] | stock["ms"], _run("floor", workload)
    medians = {name: entry["median"] for name, entry in times.items()}
    return {
        **{key: ours[key] for key in ("device", "jax", "recompilations")},
        "workload": workload.model_dump(exclude={"calls"}) | {"tokens": ours["tokens"]},
        "ms": times,
        "speedup": medians["stock"] / medians["attention"],
        "speedups": {name: medians["stock"] / median for name, median in medians.items()},
        "floor": floor,
        "peak_gib": {"ours": ours["peak_gib"], "stock": stock["peak_gib"]},
        "max_difference": float(np.abs(np.subtract(ours["actions"], stock["actions"])).max()),
        "rms_error": exact and {name: _rms(run["actions"], exact) for name, run in (("ours", ours), ("stock", stock))},
        "compile_seconds": {"first": ours["compile_seconds"], "second": again.get("compile_seconds")},
    }


def _run(role: str, workload: Workload, *paths: str, **environment: str) -> dict[str, Any]:
    print(f"measuring: {role}", file=sys.stderr)
    search = os.pathsep.join(filter(None, [*paths, str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-P", "-m", "autohorizon_ros.bench.worker", role, workload.model_dump_json()]
    done = subprocess.run(command, env=os.environ | environment | {"PYTHONPATH": search}, stdout=subprocess.PIPE)
    if done.returncode:
        cause = "it was killed; the full size needs 20 GB of memory" if done.returncode < 0 else "see above"
        raise InputError(f"measuring {role} failed: {cause}")
    return dict(json.loads(done.stdout.splitlines()[-1]))


def _rms(actions: Any, exact: Any) -> float:
    return float(np.sqrt(np.mean(np.square(np.subtract(actions, exact)))))
