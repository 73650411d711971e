"""The report of a 10-minute bag and of one ten times as long, made by repeating a live run.

    python benchmarks/reporting.py DIR

The run has two arms at 100 Hz and three 224-pixel frames, made noisy, in each observation. It needs 5 GB in DIR.
"""

import dataclasses
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import sync_playwright

from autohorizon_ros.analysis.bag_reader import Bag

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
import bags
import rig

SECONDS = 30  # of the live run


def record(folder: Path) -> Path:
    with rig.launched(folder, "yam", rig.patient(rig.yam_station()), *rig.gentle_policy(folder)) as run:
        run.do("arm", "ramp", "start")
        run.sleep(SECONDS + 2)
        run.process.send_signal(signal.SIGINT)
        run.process.wait(60)
    return next((folder / "runs").iterdir())


def shift(message: Any, seconds: int, ids: int) -> None:
    for field in dataclasses.fields(message):
        value = getattr(message, field.name)
        if getattr(value, "__msgtype__", "") == "builtin_interfaces/msg/Time":
            value.sec += seconds * bool(value.sec)
        elif field.name in ("id", "request_id"):
            setattr(message, field.name, value + ids)
        elif field.name in ("header", "request", "images"):
            for part in value if isinstance(value, list) else [value]:
                shift(part, seconds, ids)


def repeated(source: Path, times: int) -> Iterator[tuple[str, float, Any]]:
    messages, rng = list(bags.messages_of(source)), np.random.default_rng(0)
    start = next(at for topic, at, _ in messages if topic == "/chunk_request")
    yield from (item for item in messages if item[1] < start + 1)
    stretch = [item for item in messages if start + 1 <= item[1] < start + 1 + SECONDS]
    for image in (image for topic, _, seen in stretch if topic == "/observation" for image in seen.images):
        image.data = (image.data + rng.normal(0, 8, len(image.data))).clip(0, 255).astype(np.uint8)
    for repeat in range(times):
        for topic, at, message in stretch:
            yield topic, at + repeat * SECONDS, message
            shift(message, SECONDS, 1000)


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    source = next(folder.glob("runs/*"), None) or record(folder)
    for minutes in (10, 100):
        if not (bag := folder / f"{minutes}_minutes").exists():
            bags.write(bag, repeated(source, minutes * 60 // SECONDS))
        started = time.perf_counter()
        command = subprocess.Popen([rig.COMMAND, "report", bag], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(command.pid, 0)
        assert status == 0
        seconds, page = time.perf_counter() - started, bag / "report.html"
        with sync_playwright() as playwright:
            tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            started = time.perf_counter()
            tab.goto(page.as_uri(), timeout=300_000)
            tab.wait_for_selector("[data-drawn]", timeout=300_000)
            opening = time.perf_counter() - started
        sizes = next(bag.glob("*.mcap")).stat().st_size / 1e6, page.stat().st_size / 1e6
        print(
            f"{minutes} minutes, {sizes[0]:.0f} MB, {Bag(bag).counts['/action_chunk']} chunks: {seconds:.1f} s and "
            f"{usage.ru_maxrss / 1000:.0f} MB of memory; the page has {sizes[1]:.0f} MB and opens in {opening:.1f} s"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
