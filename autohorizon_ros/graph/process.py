"""One node's process, and its command line."""

import json
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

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
    ours: bool = True  # then `program` is a Python, and `name` a module under nodes/
    command: list[str] | None = None  # all the arguments of a program that is no ROS node
    remappings: Mapping[str, str] = field(default_factory=dict)
    patience: float = SHUTDOWN_SECONDS

    @property
    def arguments(self) -> list[str]:
        if self.command is not None:
            return self.command
        arguments = ["-P", "-m", "autohorizon_ros.nodes", self.name] if self.ours else []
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


def _yaml(value: object) -> str:
    """rcl reads each parameter as YAML. Quoted and escaped, a prompt such as `no` or `a: b` stays text."""
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in json.dumps(value, ensure_ascii=False))
