"""One node's process, and its command line."""

import dataclasses
import json
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from autohorizon_ros.errors import InputError

SHUTDOWN_SECONDS = 8.0  # for a node to brake or close its bag, before it is terminated
FOR_EVER = 1e9  # s
POLICY_NICENESS = 10  # on a CPU that it shares, inference must not delay a stop


@dataclass(frozen=True)
class Process:
    name: str
    parameters: Mapping[str, object]
    namespace: str = ""
    program: str = sys.executable
    own: list[str] | None = None  # its arguments before ROS's; if None, `program` is a Python and `name` is in nodes/
    is_node: bool = True
    remappings: Mapping[str, str] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict)  # beyond the graph's
    patience: float = SHUTDOWN_SECONDS
    essential: bool = True

    def changed(self, **fields: Any) -> Self:
        return dataclasses.replace(self, **fields)

    @property
    def arguments(self) -> list[str]:
        arguments = ["-P", "-m", "autohorizon_ros.nodes", self.name] if self.own is None else list(self.own)
        if not self.is_node:
            return arguments
        arguments.append("--ros-args")
        namespace = {"__ns": absolute("", self.namespace)} if self.namespace else {}
        for old, new in {**namespace, **self.remappings}.items():
            arguments += ["-r", f"{old}:={new}"]
        for key, value in self.parameters.items():
            arguments += ["-p", f"{key}:={_yaml(value)}"]
        return arguments


def absolute(name: str, namespace: str) -> str:
    """The name as ROS resolves it in that namespace."""
    return name if name.startswith("/") else "/" + "/".join(filter(None, [namespace.strip("/"), name]))


def python_at(path: Path | None, argument: str) -> str:
    python = str(path or sys.executable)
    if not (Path(python).is_file() and os.access(python, os.X_OK)):
        raise InputError(f"{argument}: {python} is not a program; give the path of an environment's bin/python")
    return python


def program_of(package: str, executable: str, wanted_by: str) -> str:
    from ament_index_python.packages import PackageNotFoundError, get_package_prefix  # a server has no ROS

    try:
        return str(Path(get_package_prefix(package), "lib", package, executable))
    except (PackageNotFoundError, OSError) as error:  # the second: no ROS installation is sourced
        raise InputError(
            f"{wanted_by} asks for {package}, which is not installed: "
            f"sudo apt-get install ros-jazzy-{package.replace('_', '-')}"
        ) from error


def _yaml(value: object) -> str:
    """rcl reads each parameter as YAML. Quoted and escaped, a prompt such as `no` or `a: b` stays text."""
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in json.dumps(value, ensure_ascii=False))
