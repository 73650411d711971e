"""The processes beside the robot."""

import os
from datetime import datetime
from pathlib import Path

from autohorizon_ros.errors import InputError
from autohorizon_ros.graph.process import FOR_EVER, SHUTDOWN_SECONDS, Process, python_at
from autohorizon_ros.graph.recording import rosbag2_is_installed
from autohorizon_ros.settings.arguments import Arguments
from autohorizon_ros.settings.station import StationSettings
from autohorizon_ros.station.tasks import TASKS, task_named


def node(name: str, arguments: Arguments, /, *keys: str, **parameters: object) -> Process:
    """One of ours, with the station file, the arguments of these `keys` and further `parameters`."""
    taken = arguments.model_dump(mode="json", include={"station", "use_sim_time", *keys})
    return Process(name, taken | parameters, arguments.namespace)


def task_of(arguments: Arguments) -> str:
    return arguments.task or next((name for name, task in TASKS.items() if task.prompt == arguments.prompt), "ball_in")


def prompt_of(arguments: Arguments) -> str:
    task_prompt = task_named(task_of(arguments)).prompt
    return arguments.prompt or task_prompt


def executor_process(
    arguments: Arguments, station: StationSettings, *, operated: bool, cameras: bool = True
) -> Process:
    """An `operated` one starts disarmed even in the simulator."""
    executor = node(
        "executor",
        arguments,
        *("robot", "dry_run", "strategy", "record"),
        prompt=prompt_of(arguments),
        needs_arming=operated or arguments.robot != "sim",
        cameras=cameras,
        policy_apart=arguments.part == "robot",
        shared_simulation=arguments.robot == "sim" and not arguments.isolated,
        arguments=arguments.model_dump_json(),
    )
    return executor.changed(patience=SHUTDOWN_SECONDS + station.parking_seconds)


def arm_processes(arguments: Arguments, *, until_stopped: bool = False) -> list[Process]:
    """What obeys the trajectories, unless the user runs it."""
    if arguments.robot == "sim":
        keys = ("episodes", "seed", "viewer", "record", "dry_run", "referee", "resolution")
        return [node("simulator", arguments, *keys, task=task_of(arguments), until_stopped=until_stopped)]
    if arguments.robot == "yam":  # killing a driver that holds the arms would drop them
        python = python_at(arguments.driver_python, "driver_python")
        return [node("driver", arguments).changed(program=python, patience=FOR_EVER)]
    return []


def recorder_processes(arguments: Arguments, station: StationSettings) -> tuple[list[Process], Path | None]:
    """Also returns the bag."""
    if not arguments.record:
        return [], None
    rosbag2 = arguments.recorder != "builtin" and rosbag2_is_installed()
    if arguments.recorder == "rosbag2" and not rosbag2:
        raise InputError("recorder:=rosbag2 needs it installed: sudo apt-get install ros-jazzy-rosbag2")
    # One launch may include several stations.
    bag = new_path(arguments.out, suffix="".join(f"_{part}" for part in arguments.namespace.split("/") if part))
    recorder = node("recorder", arguments, "record_cameras", bag=str(bag), rosbag2=rosbag2)
    return [recorder.changed(patience=SHUTDOWN_SECONDS + station.parking_seconds)], bag


def new_path(folder: Path, prefix: str = "", suffix: str = "") -> Path:
    return folder / f"{prefix}{datetime.now():%Y-%m-%d_%H-%M-%S}_{os.getpid()}{suffix}"
