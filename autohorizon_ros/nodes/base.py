"""What all nodes share: parameters, quality of service, services, and an orderly end."""

import gc
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import rclpy
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.event_handler import EventHandler
from rclpy.executors import Executor, SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rclpy.subscription import Subscription
from rclpy.waitable import Waitable
from std_srvs.srv import Trigger

from autohorizon_ros.errors import InputError
from autohorizon_ros.settings.replay import ReplayArguments
from autohorizon_ros.settings.station import StationSettings
from autohorizon_ros.signals import collect_stop_signals

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Durable, so that nothing is lost to a node that is still being discovered. Ids make old messages harmless.
CONVERSATION = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Never durable: a controller that restarts must not find an old trajectory.
COMMANDS = QoSProfile(depth=10)
SENSOR = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)  # matches any publisher

EVENT_PERIOD = 1.0  # s between two looks for incompatible publishers and subscribers

Inbox = Callable[[], Iterator[tuple[float, Any]]]  # what has come since the last call, each with when it did


class Shell(Node):
    """rclpy rebuilds its wait set in Python twice for each callback, so whatever can wait is kept out of it."""

    linger = 4.0  # s that it may take to end

    def __init__(self) -> None:
        self._polled: set[Subscription] = set()
        self._urgent: list[Waitable] = []
        self._events_due = self._events_until = 0.0
        super().__init__(re.sub(r"(?<=.)(?=[A-Z])", "_", type(self).__name__).lower())
        self.stopping = False
        self.signals: list[int] = []
        self.on_sim_time = bool(self.get_parameter("use_sim_time").value)

    @property
    def subscriptions(self) -> Iterator[Subscription]:
        return (subscription for subscription in self._subscriptions if subscription not in self._polled)

    @property
    def waitables(self) -> Iterator[Waitable]:
        if (now := time.monotonic()) > self._events_due:
            self._events_due, self._events_until = now + EVENT_PERIOD, now + 0.02
            self._urgent = [waitable for waitable in super().waitables if not isinstance(waitable, EventHandler)]
        return super().waitables if now < self._events_until else iter(self._urgent)

    def inbox(self, kind: type, topic: str, qos: QoSProfile, *, raw: bool = False) -> Inbox:
        """A subscription that wakes nobody."""
        subscription = self.create_subscription(kind, topic, lambda _: None, qos, raw=raw)
        self._polled.add(subscription)

        def take() -> Iterator[tuple[float, Any]]:
            for _ in range(qos.depth):  # a flood must not hold the caller
                if (taken := subscription.handle.take_message(kind, raw)) is None:
                    return
                message, info = taken
                stamped = info["received_timestamp"] and not self.on_sim_time  # not every middleware has it
                yield info["received_timestamp"] / 1e9 if stamped else self.now(), message

        return take

    def setting(self, name: str, kind: type, description: str = "", *, fixed: bool = True) -> Any:
        """A parameter. Launch arguments keep their description and their range."""
        field = ReplayArguments.model_fields.get(name)
        descriptor = ParameterDescriptor(description=description or (field and field.description), read_only=fixed)
        bounds = {
            side: getattr(m, side)
            for m in (field.metadata if field else ())
            for side in ("ge", "le")
            if hasattr(m, side)
        }
        default = kind()
        if kind in (int, float):
            default, most = kind(bounds.get("ge", 0)), kind(bounds.get("le", sys.maxsize))
            ranges = descriptor.integer_range if kind is int else descriptor.floating_point_range
            ranges.append((IntegerRange if kind is int else FloatingPointRange)(from_value=default, to_value=most))
        try:
            return self.declare_parameter(name, default, descriptor).value
        except rclpy.exceptions.ParameterException as error:
            raise InputError(f"parameter {name}: {error}") from error

    def station(self) -> StationSettings:
        return StationSettings.read(Path(self.setting("station", str)))

    def now(self) -> float:
        return float(self.get_clock().now().nanoseconds / 1e9)

    def offer(self, name: str, act: Callable[..., None], kind: type = Trigger) -> None:
        """A service that passes its request's fields to `act`. An InputError is its refusal."""

        def answer(request: Any, response: Any) -> Any:
            try:
                act(*(getattr(request, field) for field in request.get_fields_and_field_types()))
                response.success = True
            except InputError as error:
                response.message = str(error)
            return response

        self.create_service(kind, name, answer)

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

    @classmethod
    def spinner(cls) -> Executor:
        return SingleThreadedExecutor()


def run(kind: type[Shell], arguments: list[str]) -> None:
    """Spin until a signal comes, the launcher dies or the node stops itself; then until it may end."""
    signals = collect_stop_signals()
    launcher = os.getppid()
    rclpy.init(args=[*arguments, *kind.ros_arguments()], signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = kind()
        node.signals = signals
        executor = kind.spinner()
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
            node.stopping = True
            node.close()
            node.destroy_node()
    finally:
        rclpy.shutdown()
