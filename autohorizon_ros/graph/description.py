"""Which nodes run, with which parameters."""

import os
import shlex
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.graph import dds, fit
from autohorizon_ros.graph.cameras import camera_processes
from autohorizon_ros.graph.policy import policy_processes
from autohorizon_ros.graph.process import FOR_EVER, SHUTDOWN_SECONDS, Process, python_at
from autohorizon_ros.settings.arguments import Arguments
from autohorizon_ros.settings.station import StationSettings
from autohorizon_ros.station.tasks import TASKS, task_named


@dataclass(frozen=True)
class Graph:
    processes: list[Process]  # the run is over when any of them ends
    environment: dict[str, str]
    bag: Path | None
    prompt: str
    advice: str  # for the user, at the start


def describe(arguments: Arguments, *, preflight: bool = False) -> Graph:
    """Also checks all that can be checked before a process starts. For a `preflight`, nothing starts by itself."""
    simulated, namespace = arguments.robot == "sim", arguments.namespace
    if not simulated:
        fit.require_real_arguments(arguments)
    strategy, settings = Strategy.parse(arguments.strategy), StationSettings.read(arguments.station)
    if simulated:
        fit.require_simulated_station(settings)
    else:
        fit.require_real_station(settings, arguments)
    processes, environment = policy_processes(arguments, settings, strategy)
    task = arguments.task or next((name for name, task in TASKS.items() if task.prompt == arguments.prompt), "ball_in")
    task_prompt = task_named(task).prompt
    prompt = arguments.prompt or task_prompt

    station, patience = {"station": str(arguments.station)}, SHUTDOWN_SECONDS + settings.parking_seconds
    executor = arguments.model_dump(include={"robot", "dry_run"})
    executor |= {"strategy": strategy.text, "prompt": prompt, "needs_arming": preflight or not simulated}
    processes += [
        Process("observer", station, namespace),
        Process("executor", station | executor, namespace, patience=patience),
    ]
    if simulated:
        episodes = arguments.model_dump(include={"episodes", "seed", "viewer", "record", "dry_run"})
        processes.append(Process("simulator", station | episodes | {"task": task, "referee": not preflight}, namespace))
    else:
        processes += camera_processes(settings, namespace)
    if arguments.robot == "yam":  # killing a driver that holds the arms would drop them
        python = python_at(arguments.driver_python, "driver_python")
        processes.append(Process("driver", station, namespace, python, patience=FOR_EVER))
    bag = None
    if arguments.record and not preflight:
        bag = new_path(arguments.out)
        processes.append(Process("recorder", station | {"bag": str(bag)}, namespace, patience=patience))
    environment |= dds.isolated_environment() if simulated else dds.shared_environment()
    return Graph(processes, environment, bag, prompt, _advice(arguments, environment))


def new_path(folder: Path, prefix: str = "", suffix: str = "") -> Path:
    return folder / f"{prefix}{datetime.now():%Y-%m-%d_%H-%M-%S}_{os.getpid()}{suffix}"


def _advice(arguments: Arguments, environment: dict[str, str]) -> str:
    if arguments.robot != "sim":
        where = f" --namespace {arguments.namespace}" if arguments.namespace else ""
        return f"The executor starts disarmed. From another shell: autohorizon control{where} arm ramp start"
    shown = ("ROS_DOMAIN_ID", "FASTRTPS_DEFAULT_PROFILES_FILE", "ROS_AUTOMATIC_DISCOVERY_RANGE")
    exports = " ".join(f"{name}={shlex.quote(environment[name])}" for name in shown)
    return f"The simulation is isolated. To see its topics from another shell: export {exports}"
