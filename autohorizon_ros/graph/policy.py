"""The policy's processes: its node, and for an openpi config a server in openpi's environment."""

import json
import secrets
import socket
from collections.abc import Sequence

from autohorizon_ros.checkpoints.checkpoint import Checkpoint
from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.errors import InputError
from autohorizon_ros.graph import fit
from autohorizon_ros.graph.process import Process, python_at
from autohorizon_ros.settings import KEY_VARIABLE, PACKAGE
from autohorizon_ros.settings.addresses import HUB
from autohorizon_ros.settings.arguments import Arguments, bundled_checkpoint
from autohorizon_ros.settings.policy import NO_FILE
from autohorizon_ros.settings.resolution import Resolution
from autohorizon_ros.settings.station import StationSettings


def policy_processes(
    arguments: Arguments, station: StationSettings | None, rivals: Sequence[Arguments] = ()
) -> list[Process]:
    """What is not on this disk yet is checked by the node."""
    found = _checked(arguments, station)
    for rival in rivals:
        _checked(rival, station)
    parameters = arguments.model_dump(include={"strategy", "robot", "use_sim_time"}) | {
        "source": arguments.source,
        "policy": str(arguments.policy or ""),
        "latency_ms": float(arguments.latency_ms),
        "joints": len(station.joints) if station else 0,
        "apart": arguments.part == "policy" or any(rival.server for rival in (arguments, *rivals)),
        "rivals": json.dumps([[rival.source, rival.strategy] for rival in rivals]),
    }
    python = python_at(arguments.policy_python, "policy_python")
    if not arguments.openpi_config:
        return [Process("policy", parameters, arguments.namespace, python)]

    if any(rival.source != arguments.source for rival in rivals):
        raise InputError("with openpi_config, serve each checkpoint with `autohorizon serve`, and give those servers")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = (found.resolution if found else Resolution.of(arguments.policy)).settings
    command = ["-P", str(PACKAGE / "standalone.py"), "serve", f"--checkpoint={arguments.source}", f"--port={port}"]
    command += [f"--openpi-config={arguments.openpi_config}", "--end-with-parent"]
    command += [f"--policy={NO_FILE}", f"--settings={settings.model_dump_json(exclude_unset=True, exclude_none=True)}"]
    key = {KEY_VARIABLE: secrets.token_urlsafe()}  # other users of this machine share its loopback
    parameters |= {
        "source": f"ws://127.0.0.1:{port}",
        "policy": str((found.file if found else arguments.policy) or ""),
        "rivals": json.dumps([["", rival.strategy] for rival in rivals]),
    }
    return [
        Process("server", {}, program=python, own=command, is_node=False, environment=key),
        Process("policy", parameters, arguments.namespace, environment=key),
    ]


def _checked(arguments: Arguments, station: StationSettings | None) -> Checkpoint | None:
    strategy, found = Strategy.parse(arguments.strategy), None
    if not (arguments.server or arguments.source.startswith(HUB)):
        found = Checkpoint(arguments.source or bundled_checkpoint(strategy), arguments.policy)
        if arguments.robot != "sim":
            fit.require_real_policy(found.folder)
        found.require("rate", "cameras", *(() if arguments.openpi_config else ("horizon", "relative")))
        strategy.require_fit(found.settings.horizon, bool(found.settings.mixture))
    if station is not None:
        fit.require_policy_fit(station, (found.resolution if found else Resolution.of(arguments.policy)).settings)
    return found
