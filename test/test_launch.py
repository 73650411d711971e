"""The launch files. `launch` has no wheel, so these run with `colcon test`."""

import runpy
from pathlib import Path

import pytest

pytest.importorskip("launch_ros")

from launch.actions import DeclareLaunchArgument
from launch.launch_context import LaunchContext
from launch_ros.actions import Node, PushROSNamespace

FILES = sorted((Path(__file__).parents[1] / "launch").glob("*.launch.py"))


def description_of(file):
    return runpy.run_path(str(file))["generate_launch_description"]()


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_every_argument_is_described(file):
    arguments = [entity for entity in description_of(file).entities if isinstance(entity, DeclareLaunchArgument)]
    assert {"station", "namespace"} <= {argument.name for argument in arguments}
    assert all(argument.description != "no description given" for argument in arguments)


@pytest.mark.parametrize(("name", "count"), [("policy", 1), ("robot", 4), ("yam_autohorizon", 5)])
def test_an_including_files_namespace_reaches_every_node(name, count):
    context = LaunchContext()
    PushROSNamespace("lab").visit(context)
    *declarations, start = description_of(FILES[0].with_name(f"{name}.launch.py")).entities
    for declaration in declarations:
        declaration.visit(context)
    commands = [
        [part.perform(context) for word in n.cmd[1:] for part in word if hasattr(part, "text")]
        for n in start.execute(context)
        if isinstance(n, Node)
    ]
    assert len(commands) == count
    assert all("__ns:=/lab" in command for command in commands)
