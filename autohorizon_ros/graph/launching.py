"""Turns a graph into `launch` actions. Each launch file is one call of this."""

import difflib
from collections.abc import Callable, Iterable
from typing import Any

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
from autohorizon_ros.graph.description import Graph, describe
from autohorizon_ros.graph.process import Process, absolute
from autohorizon_ros.settings.arguments import PARTS, Arguments
from autohorizon_ros.signals import PARK


def launch_part(part: str) -> LaunchDescription:
    return launch_description(Arguments, PARTS[part], describe, part=part)


def launch_description(
    kind: type[Arguments], names: Iterable[str], graph_of: Callable[[Any], Graph], **fixed: str
) -> LaunchDescription:
    fields = {name: field for name, field in kind.model_fields.items() if name in set(names)}

    def start(context: LaunchContext) -> list[Action]:
        # launch ignores unknown arguments. They may be meant for a file that includes ours, so only near misses count.
        for name in (argument.partition(":=")[0] for argument in context.argv):
            if name not in kind.model_fields and difflib.get_close_matches(name, fields, cutoff=0.85):
                raise InputError(unknown("argument", name, fields))
        given = {name: value for name in fields if (value := context.launch_configurations.get(name))}
        return _actions(graph_of(kind.parse(given | _inherited(context, given, fields) | fixed, "launch arguments")))

    declarations = [
        DeclareLaunchArgument(
            name, default_value=None if field.is_required() else _text(field.default), description=field.description
        )
        for name, field in fields.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=start)])


def _inherited(context: LaunchContext, given: dict[str, str], names: Iterable[str]) -> dict[str, object]:
    """What an including file has set with PushROSNamespace or SetParameter."""
    settings: dict[str, object] = {}
    if pushed := context.launch_configurations.get("ros_namespace"):
        settings["namespace"] = absolute(given.get("namespace", ""), pushed)
    for entry in context.launch_configurations.get("global_params", ()):
        if isinstance(entry, tuple) and entry[0] == "use_sim_time" and "use_sim_time" in names:
            settings["use_sim_time"] = entry[1]
    return settings


def _text(default: object) -> str:
    return "" if default is None else str(default).lower() if isinstance(default, bool) else str(default)


def _actions(graph: Graph) -> list[Action]:
    nodes = {process.name: _action(process, graph.environment) for process in graph.processes}

    def park(event: ShutdownEvent, _: LaunchContext) -> Action | None:
        if not (event.due_to_sigint and "executor" in nodes):
            return None
        return EmitEvent(event=SignalProcess(signal_number=PARK, process_matcher=matches_action(nodes["executor"])))

    advice = [LogInfo(msg=graph.advice)] if graph.advice else []
    return [*advice, *nodes.values(), RegisterEventHandler(OnShutdown(on_shutdown=park))]


def _action(process: Process, environment: dict[str, str]) -> Action:
    common = {
        "additional_env": {**environment, **process.environment},
        "output": "screen",
        "sigterm_timeout": str(process.patience),
        "on_exit": _end if process.essential else None,
    }
    if not process.is_node:
        return ExecuteProcess(cmd=[process.program, *process.arguments], name=process.name, **common)
    return Node(executable=process.program, arguments=process.arguments, exec_name=process.name, **common)


def _end(event: ProcessExited, context: LaunchContext) -> Action | None:
    if context.is_shutdown:
        return None
    if event.returncode:  # only an exception makes `ros2 launch` exit with a failure
        raise RuntimeError(f"{event.process_name} failed; its message is above")
    return Shutdown(reason=f"{event.process_name} has finished")
