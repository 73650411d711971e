"""The executor's parameters that may change between runs: what to do, and how."""

from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter

from autohorizon_ros.control.executor import Executor
from autohorizon_ros.control.states import UNDER_WAY
from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.errors import InputError
from autohorizon_ros.nodes.base import Shell
from autohorizon_ros.nodes.policy_link import PolicyLink
from autohorizon_ros.settings.arguments import Arguments


class Assignment:
    def __init__(self, node: Shell) -> None:
        self._node = node
        self.strategy = Strategy.parse(node.setting("strategy", str, fixed=False))
        self.prompt: str = node.setting("prompt", str, fixed=False)
        self._checkpoint = node.setting("checkpoint", str, "Which of a trial's; empty for the first", fixed=False)

    def follow(self, core: Executor, policy: PolicyLink) -> None:
        """From now on, once every parameter is declared."""
        self._core, self._policy = core, policy
        if self._node.setting("policy_apart", bool, "The policy has a launch of its own, and is told the strategy"):
            policy.order(self.strategy, self._checkpoint, at_launch=True)
        self._node.add_on_set_parameters_callback(self._vet)
        self._node.add_post_set_parameters_callback(self._take)

    def _vet(self, parameters: list[Parameter]) -> SetParametersResult:
        given = {parameter.name: parameter.value for parameter in parameters}
        try:
            if "use_sim_time" in given or self._core.state in UNDER_WAY:
                raise InputError("the prompt and the strategy change only between runs, and the clock never")
            given.pop("checkpoint", None)  # the policy knows which it has
            Strategy.parse(Arguments.parse(given, "executor").strategy)
            if not given.get("prompt", self.prompt).strip():
                raise InputError("the prompt is empty")
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _take(self, _: list[Parameter]) -> None:
        self.prompt, text, checkpoint = (
            self._node.get_parameter(n).value for n in ("prompt", "strategy", "checkpoint")
        )
        if (text, checkpoint) != (self.strategy.text, self._checkpoint):
            self.strategy, self._checkpoint = Strategy.parse(text), checkpoint
            self._policy.order(self.strategy, checkpoint)
