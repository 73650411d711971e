"""The policy in another network namespace, behind a link of 20 ± 10 ms each way that loses 1% of its packets.

    sudo .venv/bin/python benchmarks/network.py dds|websocket [EPISODES]

It needs root and iproute2. Both ends are namespaces of its own, so nothing reaches this machine's network. It runs
simulated episodes with 640 x 480 cameras; then a run with 224-pixel observations, which a partition of 2 s must end.
"""

import fcntl
import heapq
import itertools
import os
import random
import select
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from autohorizon_ros.analysis.metrics import figures_of
from autohorizon_ros.analysis.run import Run
from autohorizon_ros.analysis.signals import sampled
from autohorizon_ros.settings import KEY_VARIABLE

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
import rig

DELAY, JITTER, LOSS = 0.02, 0.01, 0.01
ADDRESSES = {f"robot{os.getpid()}": "10.77.0.1", f"policy{os.getpid()}": "10.77.0.2"}
ROBOT, POLICY = ADDRESSES
TUNSETIFF, TAP_WITHOUT_HEADER = 0x400454CA, 0x1002


class Link:
    """Relays frames between two TAP devices, since not every kernel has netem."""

    def __init__(self) -> None:
        self.cut, self._open = False, True
        self._ends = [os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK) for _ in ADDRESSES]
        for end, (name, address) in zip(self._ends, ADDRESSES.items(), strict=True):
            fcntl.ioctl(end, TUNSETIFF, struct.pack("16sH", name.encode(), TAP_WITHOUT_HEADER))
            subprocess.check_call(["ip", "netns", "add", name])
            subprocess.check_call(["ip", "link", "set", name, "netns", name, "txqueuelen", "10000"])
            for step in (f"address add {address}/24 dev", "link set up", "route add 224.0.0.0/4 dev"):
                subprocess.check_call(["ip", "-n", name, *step.split(), name])
            subprocess.check_call(["ip", "-n", name, "link", "set", "up", "lo"])
        self._thread = threading.Thread(target=self._relay, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._open = False
        self._thread.join()

    def _relay(self) -> None:
        rng, order = random.Random(0), itertools.count()
        under_way: list[tuple[float, int, int, bytes]] = []
        while self._open:
            wait = max(under_way[0][0] - time.monotonic(), 0) if under_way else 0.1
            for end in select.select(self._ends, [], [], wait)[0]:
                frame, now = os.read(end, 2048), time.monotonic()
                delay = DELAY + JITTER * random.Random(int(now * 50) + end).uniform(-1, 1)  # a new one every 20 ms
                if not self.cut and rng.random() >= LOSS:
                    heapq.heappush(under_way, (now + delay, next(order), sum(self._ends) - end, frame))
            while under_way and under_way[0][0] <= time.monotonic():
                os.write(*heapq.heappop(under_way)[2:])


@contextmanager
def started(namespace: str, folder: Path, *words: str) -> Iterator["subprocess.Popen[bytes]"]:
    # A /dev/shm of its own, or Fast DDS would take shared memory past the link.
    (memory := Path(f"/dev/shm/{namespace}")).mkdir(exist_ok=True)
    private = ["sh", "-c", f'mount --bind {memory} /dev/shm && exec "$@"', "sh"]  # `ip netns exec` unshares the mounts
    command = ["ip", "netns", "exec", namespace, *private, str(rig.COMMAND), *words]
    with subprocess.Popen(command, cwd=folder, env=os.environ | {KEY_VARIABLE: "benchmark"}) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)


@contextmanager
def both_ends(transport: str, folder: Path, policy: list[str], *robot: str) -> Iterator["subprocess.Popen[bytes]"]:
    common = ["namespace:=lab", "strategy:=autohorizon_rtc"]
    if transport == "dds":
        there, here = ["run", "part:=policy", *common, *policy], "part:=robot"
    else:
        there, here = ["serve", "--host", ADDRESSES[POLICY], *policy], f"server:=ws://{ADDRESSES[POLICY]}:8000"
    with started(POLICY, folder, *there), started(ROBOT, folder, "run", here, *common, *robot) as process:
        yield process


def describe(folder: Path) -> Run:
    run = Run(max(folder.glob("runs/*")))
    trips = [1000 * (e.answered - e.asked) for e in run.exchanges if e.chunk and e.plan]
    held = figures_of(*map(run.tally, run.episodes))["hold_fraction"]
    print(
        f"> request to chunk: median {np.median(trips):.0f} ms, max {max(trips):.0f} of {len(trips)}; hold {held:.3f}"
    )
    return run


def main(transport: str, folder: Path, episodes: str = "5") -> None:
    link = Link()
    with both_ends(transport, folder, [], f"episodes:={episodes}", "seed:=7000", "resolution:=640x480") as robot:
        robot.wait()
    print("> successes:", [episode.success for episode in describe(folder).episodes])

    policy = [word for word in rig.gentle_policy(folder) if word.startswith(("checkpoint:=", "policy:="))]
    shared = ["isolate:=false"] * (transport != "dds")
    with both_ends(transport, folder, policy, "referee:=false", *shared):
        while control(folder, "start"):  # until the policy is ready
            time.sleep(2)
        time.sleep(40)
        link.cut, cut = True, time.time()
        time.sleep(2)
        link.cut = False
        time.sleep(8)
        if not control(folder, "reset", "start"):
            time.sleep(3)
    link.close()
    run = describe(folder)
    first, second = run.episodes
    late = [plan for plan in run.plans if first.end < plan.start < second.start and len(plan.rows)]
    still = sampled(run.commanded, run.joints, np.arange(cut, second.start, 0.01))
    rests = 0.01 * np.flatnonzero(np.diff(still, axis=0).any(axis=1)).max(initial=0)
    print(f"> at rest {rests:.2f} s after the cut, and at {first.end - cut:.2f} s: {first.fault}")
    print(f"> plans with rows before the next start: {len(late)}; chunks after it: {len(run.tally(second).executed)}")


def control(folder: Path, *actions: str) -> int:
    with started(ROBOT, folder, "control", "--namespace", "lab", *actions) as process:
        return process.wait()


if __name__ == "__main__":
    try:
        with tempfile.TemporaryDirectory() as scratch:
            main(sys.argv[1], Path(scratch), *sys.argv[2:])
    finally:
        for name in ADDRESSES:
            subprocess.call(["ip", "netns", "delete", name])
            shutil.rmtree(f"/dev/shm/{name}", ignore_errors=True)
