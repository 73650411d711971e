"""The emergency stop under load, and a long run, with robot:=yam on the tests' fake of i2rt and default time limits.

python benchmarks/safety.py stop CHECKPOINT [STOPS]    CHECKPOINT is inferred without pause beside the run
python benchmarks/safety.py soak [MINUTES]
"""

import multiprocessing
import os
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from std_msgs.msg import Bool

from autohorizon_ros import msg, topics
from autohorizon_ros.control.limiter import Limiter
from autohorizon_ros.graph.process import POLICY_NICENESS
from autohorizon_ros.nodes.base import CONVERSATION, LATCHED
from autohorizon_ros.policy import load_policy
from autohorizon_ros.settings.station import StationSettings
from autohorizon_ros.stamps import seconds_of
from autohorizon_ros.station.layout import START_POSE

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
import rig


def infer_for_ever(checkpoint: str, ready: Any) -> None:
    os.nice(POLICY_NICENESS)
    policy = load_policy(checkpoint)
    images = dict.fromkeys(["base_0_rgb", "left_wrist_0_rgb", "right_wrist_0_rgb"], np.zeros((480, 640, 3), np.uint8))
    while True:
        policy.infer(images, START_POSE, "put the red ball in the box")
        ready.set()


def stop(folder: Path, checkpoint: str, count: int = 200) -> None:
    spawn = multiprocessing.get_context("spawn")
    spawn.Process(target=infer_for_ever, args=(checkpoint, ready := spawn.Event()), daemon=True).start()
    ready.wait()
    rng, delays = np.random.default_rng(0), []
    with rig.launched(folder, "yam", rig.yam_station(), "strategy:=rtc") as run:
        button = run.operator.node.create_publisher(Bool, topics.EMERGENCY_STOP, CONVERSATION)
        plans: list[tuple[msg.MotionPlan, float]] = []
        run.operator.node.create_subscription(  # a plan is published just after its trajectories
            msg.MotionPlan, topics.PLAN, lambda plan, info: plans.append((plan, info["source_timestamp"] / 1e9)), 10
        )
        driver = run.collect(msg.ExecutorStatus, topics.DRIVER_STATUS, LATCHED)
        run.do("arm", "ramp", "disarm")
        for _ in range(int(count)):
            run.do("arm", "start")
            run.sleep(rng.uniform(0.3, 1.0))
            time.sleep(rng.uniform(0, 0.05))  # at no particular phase of the nodes' timers
            assert run.state == "running", run.cause
            pressed = time.time()
            button.publish(Bool(data=True))
            run.sleep(0.45)
            brake, sent = next((plan, sent) for plan, sent in plans if sent > pressed and not plan.rows)
            onset = seconds_of(brake.start) - brake.period  # where its first new point begins to shape the spline
            delays.append(np.array([sent, onset, onset - sent + pressed, seconds_of(driver[-1].stamp)]) - pressed)
            button.publish(Bool(data=False))
            run.sleep(0.05)
            run.do("reset")
    names = [
        "braking trajectory published",
        "it begins to brake",
        "the same, from its publication",
        "our driver brakes",
    ]
    for name, values in zip(names, 1000 * np.transpose(delays), strict=True):
        print(f"{name}: median {np.median(values):.1f}, p99 {np.quantile(values, 0.99):.1f}, max {values.max():.1f} ms")
    limits = StationSettings.read(folder / "station.yaml").limits
    for name, acceleration in (("cruising", 0.0), ("still speeding up", 1.0)):
        # Speeding up, it has just enough room left to level off at the limit.
        speed = limits.velocity - acceleration * limits.acceleration**2 / (2 * limits.jerk)
        path = Limiter(limits, 0.001).brake(np.array([0 * speed, speed, acceleration * limits.acceleration]))[:, :, 0]
        print(f"braking at {limits.velocity[0]:g} rad/s, {name}: {np.sum(path[:, 1] > 0)} ms, {path[-1, 0]:.3f} rad")


def soak(folder: Path, minutes: float = 30) -> None:
    with rig.launched(folder, "yam", rig.yam_station(), "latency_ms:=200", *rig.gentle_policy(folder)) as run:
        run.do("arm", "ramp", "start")
        run.until(lambda: run.state == "running")
        statuses, memory = run.collect(msg.ExecutorStatus, topics.STATUS), []
        for minute in range(1, int(minutes) + 1):
            run.sleep(60)
            memory.append({name: node.memory_info().rss / 2**20 for name, node in run.nodes.items()})
            print(minute, run.state, run.cause, {name: round(size, 1) for name, size in memory[-1].items()}, flush=True)
        print("changes of state:", [(status.state, status.cause) for status in statuses])
        print("warnings:", [line for line in run.log.splitlines() if "WARN" in line])
        print("MiB gained after the first minute:", {n: round(memory[-1][n] - memory[0][n], 1) for n in run.nodes})
        print("% of a core:", {name: node.cpu_percent(5) for name, node in run.nodes.items()})
        run.process.send_signal(signal.SIGINT)
        run.assert_ends(130)


if __name__ == "__main__":
    modes: dict[str, Any] = {"stop": stop, "soak": soak}
    with tempfile.TemporaryDirectory() as scratch:
        modes[sys.argv[1]](Path(scratch), *sys.argv[2:])
