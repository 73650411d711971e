"""What all nodes share: parameters, quality of service, services, and an orderly end."""

import gc
import os
import time
from collections.abc import Callable
from typing import Any

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from autohorizon_ros.errors import InputError
from autohorizon_ros.settings.arguments import Arguments
from autohorizon_ros.signals import collect_stop_signals

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Durable, so that nothing is lost to a node that is still being discovered. Ids make old messages harmless.
CONVERSATION = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Never durable: a controller that restarts must not find an old trajectory.
COMMANDS = QoSProfile(depth=10)
SENSOR = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)  # matches any publisher


class Shell(Node):
    linger = 4.0  # s that it may take to end

    def __init__(self) -> None:
        super().__init__(type(self).__name__.lower())
        self.stopping = False
        self.signals: list[int] = []

    def setting(self, name: str, kind: type, description: str = "") -> Any:
        """A parameter that is fixed at start. Launch arguments keep their description."""
        text = description or Arguments.model_fields[name].description
        return self.declare_parameter(name, kind(), ParameterDescriptor(description=text, read_only=True)).value

    def now(self) -> float:
        return float(self.get_clock().now().nanoseconds / 1e9)

    def offer(self, name: str, act: Callable[[], None]) -> None:
        """A Trigger service. An InputError is its refusal."""

        def answer(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            try:
                act()
                response.success = True
            except InputError as error:
                response.message = str(error)
            return response

        self.create_service(Trigger, name, answer)

    def survive(self, error: Exception) -> None:
        """Called with what a callback has raised."""
        raise error

    def begin_stop(self) -> None:
        """Called once, when the node is to end."""

    def may_end(self) -> bool:
        return True

    def close(self) -> None:
        """Called last, even after an error."""

    @classmethod
    def ros_arguments(cls) -> list[str]:
        return []


def run(kind: type[Shell], arguments: list[str]) -> None:
    """Spin until a signal comes, the launcher dies or the node stops itself; then until it may end."""
    signals = collect_stop_signals()
    launcher = os.getppid()
    rclpy.init(args=[*arguments, *kind.ros_arguments()], signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = kind()
        node.signals = signals
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        gc.freeze()  # or a full collection would walk every imported module, and miss a tick

        def spin(seconds: float) -> None:
            try:
                executor.spin_once(seconds)
            except Exception as error:
                node.survive(error)

        try:
            while not (signals or node.stopping or os.getppid() != launcher):
                spin(0.1)
            node.stopping = True
            node.begin_stop()
            deadline = time.monotonic() + node.linger
            while not node.may_end() and time.monotonic() < deadline:
                spin(0.02)
        finally:
            node.close()
            node.destroy_node()
    finally:
        rclpy.shutdown()
