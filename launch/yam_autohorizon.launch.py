"""Starts the station, the policy, the executor and the recording. `--show-args` lists the arguments."""

import difflib

from launch.action import Action
from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    ExecuteProcess,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnShutdown
from launch.events import Shutdown as ShutdownEvent
from launch.events import matches_action
from launch.events.process import ProcessExited, SignalProcess
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node

from autohorizon_ros.errors import InputError, unknown
from autohorizon_ros.graph.description import describe
from autohorizon_ros.graph.process import Process
from autohorizon_ros.settings.arguments import Arguments
from autohorizon_ros.signals import PARK

FIELDS = Arguments.model_fields


def generate_launch_description() -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(name, default_value=as_text(field.default), description=field.description)
        for name, field in FIELDS.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=start)])


def as_text(default: object) -> str:
    return "" if default is None else str(default).lower() if isinstance(default, bool) else str(default)


def start(context: LaunchContext) -> list[Action]:
    # launch ignores unknown arguments. They may be meant for a file that includes this one, so only near misses count.
    for name in (argument.partition(":=")[0] for argument in context.argv):
        if name not in FIELDS and difflib.get_close_matches(name, FIELDS, cutoff=0.85):
            raise InputError(unknown("argument", name, FIELDS))
    given = {name: value for name, value in context.launch_configurations.items() if name in FIELDS and value}
    graph = describe(Arguments.parse(given, "launch arguments"))
    nodes = {process.name: action_for(process, graph.environment) for process in graph.processes}

    def park(event: ShutdownEvent, _: LaunchContext) -> Action | None:
        signal = SignalProcess(signal_number=PARK, process_matcher=matches_action(nodes["executor"]))
        return EmitEvent(event=signal) if event.due_to_sigint else None

    return [LogInfo(msg=graph.advice), *nodes.values(), RegisterEventHandler(OnShutdown(on_shutdown=park))]


def action_for(process: Process, environment: dict[str, str]) -> Action:
    common = {
        "additional_env": environment,
        "output": "screen",
        "sigterm_timeout": str(process.patience),
        "on_exit": end,
    }
    if process.command is not None:
        return ExecuteProcess(cmd=[process.program, *process.arguments], name=process.name, **common)
    return Node(executable=process.program, arguments=process.arguments, exec_name=process.name, **common)


def end(event: ProcessExited, context: LaunchContext) -> Action | None:
    if context.is_shutdown:
        return None
    if event.returncode:  # only an exception makes `ros2 launch` exit with a failure
        raise RuntimeError(f"{event.process_name} failed; its message is above")
    return Shutdown(reason=f"{event.process_name} has finished")
