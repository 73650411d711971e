"""Which nodes run, with which parameters. The launch file and `autohorizon run` both start what this describes."""

import json
import os
import shlex
import sys
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.errors import InputError, unknown
from autohorizon_ros.isolation import isolated_environment
from autohorizon_ros.settings.arguments import Arguments, bundled_checkpoint
from autohorizon_ros.settings.policy import PolicySettings
from autohorizon_ros.settings.station import StationSettings
from autohorizon_ros.station.layout import CAMERAS, JOINTS
from autohorizon_ros.station.tasks import TASKS, task_named

SHUTDOWN_SECONDS = 8  # for the nodes to brake and close the bag, before they are terminated


def _yaml(value: object) -> str:
    """rcl reads each parameter as YAML. Quoted and escaped, a prompt such as `no` or `a: b` stays text."""
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in json.dumps(value, ensure_ascii=False))


@dataclass(frozen=True)
class Process:
    name: str
    parameters: dict[str, str | int | float | bool]
    namespace: str = ""
    python: str = sys.executable

    @property
    def arguments(self) -> list[str]:
        arguments = ["-P", "-m", "autohorizon_ros.nodes", self.name, "--ros-args"]
        if self.namespace:
            arguments += ["-r", f"__ns:=/{self.namespace.strip('/')}"]
        for key, value in self.parameters.items():
            arguments += ["-p", f"{key}:={_yaml(value)}"]
        return arguments


@dataclass(frozen=True)
class Graph:
    processes: list[Process]  # the run is over when any of them ends
    environment: dict[str, str]
    bag: Path | None

    @property
    def how_to_join(self) -> str:
        shown = ("ROS_DOMAIN_ID", "FASTRTPS_DEFAULT_PROFILES_FILE", "ROS_AUTOMATIC_DISCOVERY_RANGE")
        exports = " ".join(f"{name}={shlex.quote(self.environment[name])}" for name in shown)
        return f"The simulation is isolated. To see its topics from another shell: export {exports}"


def describe(arguments: Arguments) -> Graph:
    """Also checks all that can be checked before a process starts."""
    strategy = Strategy.parse(arguments.strategy)
    checkpoint = arguments.checkpoint or bundled_checkpoint(strategy)
    require_simulated_fit(
        StationSettings.read(arguments.station), PolicySettings.of(checkpoint, arguments.policy), strategy
    )
    task = arguments.task or next((name for name, task in TASKS.items() if task.prompt == arguments.prompt), "ball_in")
    task_prompt = task_named(task).prompt
    prompt = arguments.prompt or task_prompt
    python = str(arguments.policy_python or sys.executable)
    if not (Path(python).is_file() and os.access(python, os.X_OK)):
        raise InputError(f"policy_python: {python} is not a program; give the path of an environment's bin/python")

    station, namespace = {"station": str(arguments.station)}, arguments.namespace
    policy: dict[str, str | int | float | bool] = {
        "checkpoint": str(checkpoint),
        "policy": str(arguments.policy or ""),
        "strategy": strategy.text,
        "latency_ms": float(arguments.latency_ms),
    }
    episodes = arguments.model_dump(include={"episodes", "seed", "viewer", "record"})
    processes = [
        Process("policy", policy, namespace, python),
        Process("simulator", {**station, "task": task, **episodes}, namespace),
        Process("observer", {**station}, namespace),
        Process("executor", {**station, "strategy": strategy.text, "prompt": prompt}, namespace),
    ]
    bag = None
    if arguments.record:
        bag = arguments.out / f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{os.getpid()}"
        processes.append(Process("recorder", {**station, "bag": str(bag)}, namespace))
    return Graph(processes, isolated_environment(), bag)


def require_simulated_fit(station: StationSettings, policy: PolicySettings, strategy: Strategy) -> None:
    """Refuse files that do not fit each other, the strategy or the simulated station."""
    strategy.require_fit(policy.horizon, bool(policy.mixture))
    for kind, names, known in (
        ("simulated joint", station.joints, JOINTS),
        ("simulated camera", station.cameras, CAMERAS),
        ("station camera", policy.cameras.values(), station.cameras),
    ):
        for name in names:
            if name not in known:
                raise InputError(unknown(kind, name, known))
    station.limits.require_joints(len(policy.relative))
