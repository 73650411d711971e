"""Which nodes run, with which parameters."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.errors import InputError
from autohorizon_ros.graph import dds, fit, robot
from autohorizon_ros.graph.cameras import camera_processes
from autohorizon_ros.graph.display import display_processes
from autohorizon_ros.graph.policy import policy_processes
from autohorizon_ros.graph.process import Process
from autohorizon_ros.settings.arguments import Arguments
from autohorizon_ros.settings.station import StationSettings
from autohorizon_ros.topics import control_command


@dataclass(frozen=True)
class Graph:
    processes: list[Process]  # the run is over when an essential one ends
    environment: dict[str, str]
    bag: Path | None = None
    advice: str = ""  # for the user, at the start


def describe(arguments: Arguments, *, operated: bool = False, rivals: Sequence[Arguments] = ()) -> Graph:
    """Also checks all that can be checked before a process starts.

    If it is `operated`, nothing starts by itself. The policy also gets ready for each of the `rivals`.
    """
    if arguments.part == "cameras":
        if not (drivers := camera_processes(StationSettings.read(arguments.station), arguments.namespace)):
            raise InputError(f"no camera in {arguments.station} has a `realsense` or `usb_cam` key")
        return Graph(drivers, dds.shared_environment())
    if arguments.part == "policy":
        known = StationSettings.read(arguments.station) if arguments.has_own_station else None
        policy = policy_processes(arguments, known, rivals)
        return Graph(_across_a_network(policy), dds.shared_environment())

    station = fit.fitting_station(arguments, "prompt", *([fit.POLICY] if arguments.part == "all" else []))
    if operated:
        arguments = arguments.model_copy(update={"referee": False})
    Strategy.parse(arguments.strategy)
    observer = [robot.node("observer", arguments)]
    if arguments.part == "all":
        processes = [*policy_processes(arguments, station, rivals), *observer]
    else:
        processes = _across_a_network(observer)
    processes += [robot.executor_process(arguments, station, operated=operated), *robot.arm_processes(arguments)]
    if arguments.robot != "sim" and arguments.start_cameras:
        processes += camera_processes(station, arguments.namespace)
    if arguments.robot != "sim" or not arguments.referee:
        processes.append(robot.node("tasks", arguments, "strategy", prompt=robot.prompt_of(arguments)))
    return completed(processes, arguments, station)


def completed(processes: list[Process], arguments: Arguments, station: StationSettings) -> Graph:
    """With the display, the recording and the DDS settings."""
    recorder, bag = robot.recorder_processes(arguments, station)
    processes = [*processes, *display_processes(arguments, station), *recorder]
    if arguments.isolated:
        environment = dds.isolated_environment()
        shown = ("ROS_DOMAIN_ID", "FASTRTPS_DEFAULT_PROFILES_FILE", "ROS_AUTOMATIC_DISCOVERY_RANGE")
        exports = " ".join(f"{name}={shlex.quote(environment[name])}" for name in shown)
        advice = f"The simulation is isolated. To see its topics from another shell: export {exports}"
        return Graph(processes, environment, bag, advice)
    advice = f"The executor starts disarmed. From another shell: {control_command(arguments.namespace)} arm ramp start"
    return Graph(processes, dds.shared_environment(), bag, "" if arguments.robot == "sim" else advice)


def _across_a_network(processes: list[Process]) -> list[Process]:
    return [p.changed(environment={**p.environment, **dds.shared_environment("network.xml")}) for p in processes]
