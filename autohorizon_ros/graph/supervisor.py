"""Runs a graph without `ros2 launch`."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from autohorizon_ros.graph.description import Graph
from autohorizon_ros.graph.process import Process
from autohorizon_ros.signals import PARK, collect_stop_signals

INTERRUPTED = 128 + signal.SIGINT
POLL = 0.05  # s

Children = list[tuple[Process, "subprocess.Popen[bytes]"]]
Task = Callable[[Callable[[], bool]], None]  # works for as long as its argument says that the run goes on


def _wait(running: Callable[[], bool]) -> None:
    while running():
        time.sleep(POLL)


def supervise(graph: Graph, task: Task = _wait, log: IO[str] | None = None) -> int:
    """Run until a node ends, a signal comes or the `task` is done; then stop the rest. Returns the exit status.

    The nodes write to the `log` if there is one, but for the driver, which may have to say that it holds the arms.
    """
    signals = collect_stop_signals()
    children: Children = []
    orderly = False
    try:
        for process in graph.processes:
            child = subprocess.Popen(
                [process.program, *process.arguments],
                env={**os.environ, **graph.environment, **process.environment},
                stdin=subprocess.DEVNULL,
                stdout=(output := log if log and process.name != "driver" else sys.stderr),
                stderr=output,
                process_group=0,  # Ctrl-C reaches them only through us
            )
            children.append((process, child))
        essential = {process.name: child for process, child in children if process.essential}
        task(lambda: not signals and all(child.poll() is None for child in essential.values()))
        ended = {name: child.returncode for name, child in essential.items() if child.poll() is not None}
        orderly = not ended and set(signals) <= {signal.SIGINT}
        for name, status in ended.items():
            if status < 0:  # it could not say so itself
                print(f"error: the {name} node was killed by {signal.Signals(-status).name}", file=sys.stderr)
    finally:
        _stop(children, signals, park=orderly)
    # A node that fails while closing, such as a recorder on a full disk, fails the run too.
    if any(ended.values()) or any(child.returncode > 0 for child in essential.values()):
        return 1
    return INTERRUPTED if signals else 0


def supervise_advising(graph: Graph) -> int:
    if graph.advice:
        print(graph.advice, file=sys.stderr)
    return supervise(graph)


def _stop(children: Children, signals: list[int], park: bool) -> None:
    started, passed_on = time.monotonic(), -1
    for process, child in children:
        if park and process.name == "executor":
            child.send_signal(PARK)
    while running := [(process, child) for process, child in children if child.poll() is None]:
        again, passed_on = passed_on < len(signals), len(signals)  # a further Ctrl-C stops the parking
        for process, child in running:
            if time.monotonic() > started + process.patience:
                child.kill()
            elif again:
                child.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            running[0][1].wait(POLL)
