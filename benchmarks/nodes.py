"""What the nodes add to the model, with robot:=yam on the tests' fake of i2rt, and three 640 x 480 cameras at 30 Hz.

python benchmarks/nodes.py [SECONDS]    with and without recording, for this long each
"""

import dataclasses
import json
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from trajectory_msgs.msg import JointTrajectory

from autohorizon_ros import msg, topics
from autohorizon_ros.control.executor import TICK
from autohorizon_ros.graph.description import describe
from autohorizon_ros.graph.supervisor import supervise
from autohorizon_ros.nodes.operator import operating
from autohorizon_ros.settings.arguments import Arguments

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
import rig

INSTRUMENTED = Path(__file__).resolve().with_name("instrumented.py")
WAITING_SECONDS = 10


def spread(name: str, seconds: Any) -> None:
    ms = 1000 * np.asarray(seconds)
    print(f"  {name}: median {np.median(ms):.2f}, p99 {np.quantile(ms, 0.99):.2f}, max {ms.max():.1f} ms of {len(ms)}")


def measure(folder: Path, seconds: float, record: bool) -> None:
    words = [word for word in rig.prepare(folder, "yam", rig.yam_station()) if "policy_python" not in word]
    graph = describe(Arguments.from_words([*words, "strategy:=rtc", f"record:={record}"]))
    processes = [
        p.changed(own=[str(INSTRUMENTED), p.name]) if p.name in ("executor", "observer", "policy") else p
        for p in graph.processes
    ]
    sent: dict[type, list[tuple[float, Any]]] = {msg.ChunkRequest: [], msg.MotionPlan: [], JointTrajectory: []}
    spans, loads = {}, {}

    def operate(running: Callable[[], bool]) -> None:
        with operating("", running) as operator:
            operator.wait(lambda: (operator.status.state, operator.status.cause) == ("disarmed", ""))
            nodes = {
                c.cmdline()[c.cmdline().index("--ros-args") - 1]: c
                for c in psutil.Process().children()
                if "--ros-args" in c.cmdline()
            }
            names = topics.REQUEST, topics.PLAN, "right_arm_controller/joint_trajectory"
            for (kind, own), topic in zip(sent.items(), names, strict=True):
                operator.node.create_subscription(kind, topic, listener(own), 2000, raw=kind is JointTrajectory)
            for phase, actions, duration in (
                ("waiting", ["arm", "ramp"], WAITING_SECONDS),
                ("running", ["start"], seconds),
            ):
                for action in actions:
                    operator.do(action)
                began, _ = time.time(), [node.cpu_percent() for node in nodes.values()]
                time.sleep(duration)  # the messages wait, so that this process takes no core meanwhile
                spans[phase], loads[phase] = (began, time.time()), {n: node.cpu_percent() for n, node in nodes.items()}
            operator.wait(lambda: False, 3)
            assert operator.status.state == "running", operator.status.cause

    with (folder / "log").open("w") as log:
        supervise(dataclasses.replace(graph, processes=processes, environment={}), operate, log)

    def during(node: str, phase: str) -> Any:
        table = np.array(json.loads((folder / f"{node}.json").read_text()))
        return table[(table[:, 0] > spans[phase][0]) & (table[:, 0] < spans[phase][1])]

    print("with recording:" if record else "without recording:")
    planned = {plan.request_id: at for at, plan in reversed(sent[msg.MotionPlan])}  # just after its trajectories
    wire = np.array([at for at, _ in sent[JointTrajectory]])
    asked = [
        (at, planned[r.id]) for at, r in sent[msg.ChunkRequest][1:] if r.id in planned and at < spans["running"][1]
    ]
    spread("request to trajectory", [wire[wire.searchsorted(done) - 1] - at for at, done in asked])
    ticks = during("executor", "running")
    spread("executor tick", ticks[:, 1])
    spread("  of which on the processor", ticks[:, 2])
    spread("tick jitter", np.abs(np.diff(ticks[:, 0]) - TICK))
    print(f"  frames while waiting: {len(during('observer', 'waiting'))} of {3 * 30 * np.ptp(spans['waiting']):.0f}")
    for phase, load in loads.items():
        print(f"  % of a core, {phase}: {load}")


def listener(messages: list[tuple[float, Any]]) -> Callable[..., None]:
    return lambda message, info: messages.append((info["source_timestamp"] / 1e9, message))


if __name__ == "__main__":
    for recording in (False, True):
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            rig.prepare(Path(scratch), "yam", rig.yam_station())
            with rig.hardware(Path(scratch), "yam"):
                measure(Path(scratch), float(sys.argv[1]) if sys.argv[1:] else 120.0, recording)
