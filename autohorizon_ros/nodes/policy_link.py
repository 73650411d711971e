"""The executor's view of the policy node: what it is ready for, and whether it can still be heard."""

import math
import time
from collections.abc import Callable

from std_msgs.msg import Empty

import autohorizon_ros.msg as msg
from autohorizon_ros import topics
from autohorizon_ros.control.checks import Finding
from autohorizon_ros.control.executor import Executor
from autohorizon_ros.control.states import IN_A_RUN, PREPARING
from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.errors import InputError
from autohorizon_ros.nodes import messages
from autohorizon_ros.nodes.base import LATCHED, SENSOR, Shell
from autohorizon_ros.settings.station import StationSettings


class PolicyLink:
    def __init__(
        self, node: Shell, core: Executor, station: StationSettings, real: bool, refuse: Callable[[InputError], None]
    ) -> None:
        """`refuse` is told if the policy cannot serve what the executor was launched with."""
        self._core, self._station, self._real, self._refuse = core, station, real, refuse
        self._order: msg.PolicyOrder | None = None
        self._at_launch = True
        self._heard = math.inf  # a policy in this machine's own process sends no heartbeat
        self._orders = node.create_publisher(msg.PolicyOrder, topics.POLICY_ORDER, LATCHED)
        self._heartbeats = node.inbox(Empty, topics.POLICY_HEARTBEAT, SENSOR)
        node.create_subscription(msg.PolicyInfo, topics.POLICY_INFO, self._on_info, LATCHED)
        node.create_subscription(msg.PolicyReadiness, topics.POLICY_READINESS, self._on_readiness, LATCHED)

    def order(self, strategy: Strategy, checkpoint: str, *, at_launch: bool = False) -> None:
        """Nothing starts until the policy has answered."""
        self._core.strategy, self._at_launch = strategy, at_launch
        self._core.readiness.policy = Finding("policy", f"{PREPARING} {strategy.text}", "wait for it, or see its log")
        self._order = msg.PolicyOrder(id=time.time_ns(), strategy=strategy.text, checkpoint=checkpoint)
        self._order.real, self._order.joint_names = self._real, list(self._station.joints)
        self._orders.publish(self._order)

    def watch(self) -> None:
        """What a policy sends after a cut is old, so the run ends before it can come."""
        for _ in self._heartbeats():
            self._heard = time.monotonic()
        grace = self._station.policy_grace
        if self._core.state in IN_A_RUN and time.monotonic() > self._heard + grace:
            self._core.fault(f"the link to the policy is cut: it has been silent for {grace:g} s")

    def _on_info(self, info: msg.PolicyInfo) -> None:
        if self._order is None:
            self._connect(info, "")

    def _on_readiness(self, answer: msg.PolicyReadiness) -> None:
        if self._order is not None and answer.order_id == self._order.id:
            self._connect(answer.info, answer.error)

    def _connect(self, info: msg.PolicyInfo, error: str) -> None:
        self._heard = math.inf
        try:
            self._core.connect(error or messages.traits_of(info))
        except InputError as refusal:
            if self._at_launch:
                self._refuse(refusal)
