"""What all nodes share: parameters, quality of service, and an orderly end."""

import os
import time
from typing import Any

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from autohorizon_ros.settings.arguments import Arguments
from autohorizon_ros.signals import collect_stop_signals

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Durable, so that nothing is lost to a node that is still being discovered. Ids make old messages harmless.
CONVERSATION = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Never durable: a controller that restarts must not find an old trajectory.
COMMANDS = QoSProfile(depth=10)
SENSOR = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)  # matches any publisher

LINGER_SECONDS = 4.0


class Shell(Node):
    def __init__(self) -> None:
        super().__init__(type(self).__name__.lower())
        self.stopping = False

    def setting(self, name: str, kind: type, description: str = "") -> Any:
        """A parameter that is fixed at start. Launch arguments keep their description."""
        text = description or Arguments.model_fields[name].description
        return self.declare_parameter(name, kind(), ParameterDescriptor(description=text, read_only=True)).value

    def now(self) -> float:
        return float(self.get_clock().now().nanoseconds / 1e9)

    def begin_stop(self) -> None:
        """Called once, when the node is to end."""

    def may_end(self) -> bool:
        return True

    def close(self) -> None:
        """Called last, even after an error."""


def run(kind: type[Shell]) -> None:
    """Spin until a signal comes, the launcher dies or the node stops itself; then until it may end."""
    signals = collect_stop_signals()
    launcher = os.getppid()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = kind()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        try:
            while not (signals or node.stopping or os.getppid() != launcher):
                executor.spin_once(0.1)
            node.stopping = True
            node.begin_stop()
            deadline = time.monotonic() + LINGER_SECONDS
            while not node.may_end() and time.monotonic() < deadline:
                executor.spin_once(0.02)
        finally:
            node.close()
            node.destroy_node()
    finally:
        rclpy.shutdown()
