"""Times the commands as users call them, with the bundled policy and warm caches: python benchmarks/commands.py"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, closing
from pathlib import Path
from typing import Any

import numpy as np

from autohorizon_ros.analysis.run import Run
from autohorizon_ros.policy.source import USUAL_FRAME
from autohorizon_ros.station.layout import CAMERAS, START_POSE
from autohorizon_ros.wire.connection import Connection
from autohorizon_ros.wire.frames import pack

COMMAND = str(Path(sys.executable).with_name("autohorizon"))


def timed(*words: str) -> tuple[float, Any]:
    started = time.time()
    done = subprocess.run([COMMAND, *words], capture_output=True, check=True)
    print(f"{' '.join(word for word in words if '/' not in word)}: {time.time() - started:.2f} s")
    return started, json.loads(done.stdout) if "--json" in words else None


def serve() -> None:
    with subprocess.Popen([COMMAND, "serve", "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr is not None
        with closing(Connection(server.stderr.readline().split()[-1])) as connection:
            connection.greeting(10)
            for shape in ((224, 224, 3), USUAL_FRAME):
                pictures = dict.fromkeys(CAMERAS, np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8))
                trips = []
                for _ in range(200):
                    started = time.perf_counter()
                    reply = connection.exchange(pack({"state": START_POSE, "prompt": "go", **pictures}))
                    trips.append(1000 * (time.perf_counter() - started) - reply["server_timing"]["infer_ms"])
                print(
                    f"serve, 3 x {shape}: median {np.median(trips):.1f}, p99 {np.quantile(trips, 0.99):.1f} ms on top"
                )
        server.terminate()


def main() -> None:
    timed("--help")
    for _ in range(2):  # the first warms the caches
        started, figures = timed("demo", "--episodes", "1", "--json")
    print(f"  first motion after {Run(Path(figures['bag'])).plans[0].start - started:.1f} s")
    timed("replay", figures["bag"])
    timed("report", figures["bag"])
    timed("probe")
    serve()
    for episodes in ("4", "100"):
        timed("eval", "--episodes", episodes, "--out", f"eval/{episodes}")
    for steps in ("20", "220"):
        timed("train", "--demonstrations", "20", "--steps", steps, "--out", f"train/{steps}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        main()
