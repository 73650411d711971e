"""A node in the user's own process, which calls the executor's services and waits for what follows."""

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

import autohorizon_ros.msg as msg
from autohorizon_ros import topics
from autohorizon_ros.control.states import WAITING, State
from autohorizon_ros.errors import InputError
from autohorizon_ros.graph.process import absolute
from autohorizon_ros.nodes.base import LATCHED
from autohorizon_ros.stamps import seconds_of

PATIENCE = 10.0  # s for a service to appear, and to answer


class RunEnded(Exception):
    """A node has died, or the user has pressed Ctrl-C."""


class Operator:
    def __init__(self, namespace: str, running: Callable[[], bool]) -> None:
        self.node = rclpy.create_node(f"operator_{os.getpid()}", namespace=absolute("", namespace))
        self._running, self._spinner = running, SingleThreadedExecutor()
        self._spinner.add_node(self.node)
        self._clients = {name: self.node.create_client(Trigger, service) for name, service in topics.SERVICES.items()}
        self.status = msg.ExecutorStatus()
        self.node.create_subscription(msg.ExecutorStatus, topics.STATUS, self._on_status, LATCHED)

    def wait(self, condition: Callable[[], object], seconds: float = math.inf) -> bool:
        deadline = time.monotonic() + seconds
        while not condition():
            if not self._running():
                raise RunEnded
            if time.monotonic() > deadline:
                return False
            self._spinner.spin_once(0.02)
        return True

    def do(self, action: str) -> None:
        """Returns once a slow move or a stop is over. Raises InputError if it is refused or fails."""
        client = self._clients[action]
        if not self.wait(client.service_is_ready, PATIENCE):
            where = f"{client.service_name} in ROS domain {os.environ.get('ROS_DOMAIN_ID') or 0}"
            raise InputError(f"nothing offers {where}; is it running, and in this namespace?")
        moves = action in ("ramp", "nudge")
        if moves:
            self.wait(lambda: self.status.state, PATIENCE)
        before, call = seconds_of(self.status.stamp), client.call_async(Trigger.Request())
        if not self.wait(call.done, PATIENCE):
            raise InputError(f"{client.service_name} did not answer within {PATIENCE:g} s")
        if not call.result().success:
            raise InputError(call.result().message)
        if action in ("stop", "disarm", "reset", "pause"):
            self.wait(lambda: seconds_of(self.status.stamp) > before, 0.2)  # it may have had nothing to change
            self.wait(lambda: self.status.state != State.STOPPING, PATIENCE)
        elif moves:
            self.wait(lambda: seconds_of(self.status.stamp) > before and self.status.state == State.MOVING, 1.0)
            self.wait(lambda: self.status.state != State.MOVING or not client.service_is_ready())
            if self.status.state not in (State.IDLE, WAITING):
                raise InputError(f"the {action} ended early: {self.status.state} {self.status.cause}".strip())

    def _on_status(self, status: msg.ExecutorStatus) -> None:
        self.status = status


@contextmanager
def operating(namespace: str, running: Callable[[], bool] = lambda: True) -> Iterator[Operator]:
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        operator = Operator(namespace, running)
        yield operator
        operator.node.destroy_node()
    finally:
        rclpy.shutdown()
