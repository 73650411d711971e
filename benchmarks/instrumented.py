"""Runs one of our nodes for `nodes.py`: `instrumented.py NAME --ros-args ...`.

It leaves its readings in $RIG/NAME.json.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from autohorizon_ros.control.exchange import Chunk, Request
from autohorizon_ros.nodes.base import run
from autohorizon_ros.policy.images import LETTERBOX
from autohorizon_ros.policy.source import Description, Source
from autohorizon_ros.settings.resolution import Resolution
from autohorizon_ros.wire import sources

readings: list[tuple[float, float, float]] = []  # when, for how long, and for how long on the processor


class NoModel(Source):
    """Sways all six joints of each arm at 0.6 rad/s, so that the limits and the workspace have work to do."""

    def __init__(self, _: str, file: Path) -> None:
        self.resolution, self._sign = Resolution.of(file), 1
        self.description = Description(name="none", kind="no model", sampling_modes=["plain", "guided"], image_size=224)
        self.description.resize_rule = LETTERBOX

    def answer(self, strategy: object, request: Request, images: object, seed: int) -> Chunk:
        old = request.previous if len(request.previous) else request.state[None]
        rows, step = list(old[:20]), 0.02 * np.array([1, 0.3, 0.6, 0.5, 0.5, 1, 0] * 2)
        if len(rows) > 1:
            self._sign = 1 if rows[-1][0] > rows[-2][0] else -1
        while len(rows) < 50:
            self._sign = -1 if rows[-1][0] > -0.2 else 1 if rows[-1][0] < -0.6 else self._sign
            rows.append(rows[-1] + self._sign * step)
        return Chunk(np.array(rows))


def timed(method: Callable[..., None]) -> Callable[..., None]:
    def call(*arguments: Any) -> None:
        started, used = time.time(), time.thread_time()
        method(*arguments)
        readings.append((started, time.time() - started, time.thread_time() - used))

    return call


if __name__ == "__main__":
    node = sys.argv[1]
    sources.open_source = NoModel  # type: ignore[assignment]
    kind = getattr(import_module(f"autohorizon_ros.nodes.{node}"), node.title())
    for name in {"executor": ["_on_timer"], "observer": ["_on_frame"]}.get(node, []):
        setattr(kind, name, timed(getattr(kind, name)))
    run(kind, sys.argv)
    Path(os.environ["RIG"], f"{node}.json").write_text(json.dumps(readings))
    os._exit(0)
