"""Runs a graph without `ros2 launch`."""

import os
import signal
import subprocess
import sys
import time

from autohorizon_ros.graph import SHUTDOWN_SECONDS, Graph
from autohorizon_ros.signals import collect_stop_signals

INTERRUPTED = 128 + signal.SIGINT


def supervise(graph: Graph) -> int:
    """Run until a node ends or a signal comes, then stop the rest. Returns the exit status."""
    signals = collect_stop_signals()
    children: dict[str, subprocess.Popen[bytes]] = {}
    try:
        for process in graph.processes:
            children[process.name] = subprocess.Popen(
                [process.python, *process.arguments],
                env=os.environ | graph.environment,
                stdin=subprocess.DEVNULL,
                stdout=sys.stderr,
                process_group=0,  # Ctrl-C reaches them only through us
            )
        while not signals and all(child.poll() is None for child in children.values()):
            time.sleep(0.05)
        ended = {name: child.returncode for name, child in children.items() if child.returncode}
    finally:
        _stop(list(children.values()))
    for name, status in ended.items():
        if status < 0:  # it could not say so itself
            print(f"error: the {name} node was killed by {signal.Signals(-status).name}", file=sys.stderr)
    # A node that fails while closing, such as a recorder on a full disk, fails the run too.
    if ended or any(child.returncode > 0 for child in children.values()):
        return 1
    return INTERRUPTED if signals else 0


def _stop(children: list[subprocess.Popen[bytes]]) -> None:
    for child in children:
        child.send_signal(signal.SIGTERM)
    deadline = time.monotonic() + SHUTDOWN_SECONDS
    for child in children:
        try:
            child.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
