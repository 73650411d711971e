"""The policy's processes: its node, and for an openpi config a server in openpi's environment."""

import secrets
import socket
import sys

from autohorizon_ros.checkpoints.checkpoint import Checkpoint
from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.graph import fit
from autohorizon_ros.graph.process import Process, python_at
from autohorizon_ros.settings import KEY_VARIABLE, PACKAGE
from autohorizon_ros.settings.addresses import HUB
from autohorizon_ros.settings.arguments import Arguments, bundled_checkpoint
from autohorizon_ros.settings.resolution import Resolution
from autohorizon_ros.settings.station import StationSettings


def policy_processes(
    arguments: Arguments, station: StationSettings, strategy: Strategy
) -> tuple[list[Process], dict[str, str]]:
    """Also returns the environment that they need. What is not on this disk yet is checked by the node."""
    python, server = python_at(arguments.policy_python, "policy_python"), arguments.server or ""
    checkpoint = "" if server else arguments.checkpoint or str(bundled_checkpoint(strategy))
    resolution, file = Resolution.of(arguments.policy), arguments.policy
    if checkpoint and not checkpoint.startswith(HUB):
        found = Checkpoint(checkpoint, file)
        resolution, file, checkpoint = found.resolution, found.file, str(found.folder)
        if arguments.robot != "sim":
            fit.require_real_policy(found.folder)
        found.require("rate", "cameras", *(() if arguments.openpi_config else ("horizon", "relative")))
        strategy.require_fit(found.settings.horizon, bool(found.settings.mixture))
    fit.require_policy_fit(station, resolution.settings)

    processes, environment = [], {}
    if arguments.openpi_config:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        settings = resolution.settings
        command = ["-P", str(PACKAGE / "standalone.py"), "serve", f"--checkpoint={checkpoint}", f"--port={port}"]
        command += [f"--openpi-config={arguments.openpi_config}", f"--dtype={settings.dtype}", "--end-with-parent"]
        command += [f"--mixture={horizon}" for horizon in settings.mixture]
        processes.append(Process("server", {}, program=python, command=command))
        environment = {KEY_VARIABLE: secrets.token_urlsafe()}  # other users of this machine share its loopback
        checkpoint, server, python = "", f"ws://127.0.0.1:{port}", sys.executable
    parameters = {
        "checkpoint": checkpoint,
        "server": server,
        "policy": str(file or ""),
        "strategy": strategy.text,
        "latency_ms": float(arguments.latency_ms),
        "joints": len(station.joints),
        "robot": arguments.robot,
    }
    return [*processes, Process("policy", parameters, arguments.namespace, python)], environment
