"""Leads the operator through a trial's runs. Nothing moves without a key, and nothing shown tells the candidate."""

import sys
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.action import ActionClient
from rclpy.duration import Duration
from std_msgs.msg import Bool

import autohorizon_ros.msg as msg
from autohorizon_ros import topics
from autohorizon_ros.action import RunTask
from autohorizon_ros.control.states import LATCHED as LATCHED_STATES
from autohorizon_ros.control.states import State
from autohorizon_ros.errors import InputError
from autohorizon_ros.graph.process import absolute
from autohorizon_ros.nodes.base import CONVERSATION, LATCHED
from autohorizon_ros.nodes.diagnostics import findings_of
from autohorizon_ros.nodes.operator import PATIENCE, Operator, RunEnded
from autohorizon_ros.srv import LayOut
from autohorizon_ros.trial import keyboard
from autohorizon_ros.trial.design import Design, Slot

VERDICTS = {"s": "success", "f": "failure", "d": "discard"}
CHOICE = "s: success, f: failure, d: discard and repeat"


class Sitting:
    def __init__(self, operator: Operator, design: Design, simulated: bool, ramps: bool) -> None:
        self._operator, self._design, self._ramps, node = operator, design, ramps, operator.node
        self._recording_problem = ""
        self._tasks = ActionClient(node, RunTask, topics.TASK)
        self._scenes = node.create_client(LayOut, topics.LAY_OUT) if simulated else None
        self._verdicts = node.create_publisher(msg.TrialVerdict, topics.VERDICT, CONVERSATION)
        node.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, self._on_diagnostics, 10)
        node.create_subscription(Bool, topics.SUCCESS, _on_success, LATCHED)

    def conduct(self, slots: list[Slot]) -> None:
        """Raises RunEnded if the operator quits."""
        self._await_the_nodes()
        for slot in slots:
            verdict = "discard"
            while verdict == "discard":
                _say(f"\nRun {slot.number + 1} of {len(self._design.slots)}")
                if self._recording_problem:
                    raise InputError(f"no verdict could be kept: {self._recording_problem}")
                try:
                    self._set_up(slot)
                    verdict = self._run(slot)
                except InputError as error:
                    _say(f"  {error}")
        self._ask("\nThat was the last. Stand clear. Enter: end, and park if the arms have a park pose", "\n")

    def _await_the_nodes(self) -> None:
        _say("Starting the nodes.")
        operator, said = self._operator, ""
        while not operator.wait(
            lambda: (
                operator.status.state
                and (not operator.status.cause or operator.status.state in LATCHED_STATES)
                and self._tasks.server_is_ready()
                and self._verdicts.get_subscription_count()
            ),
            5.0,
        ):
            if operator.status.cause != said:
                _say(f"  {(said := operator.status.cause)}")

    def _set_up(self, slot: Slot) -> None:
        operator = self._operator
        latched = operator.status.state in LATCHED_STATES
        steps = ["reset"] * latched + ["arm"] + ["ramp"] * self._ramps
        self._ask(f"  Stand clear. Enter: {', '.join(steps)} to the start pose. q: quit", "\n")
        for step in steps:
            operator.do(step)
            if step == "reset":  # the driver and the cameras report anew
                operator.wait(lambda: (operator.status.state, operator.status.cause) == (State.DISARMED, ""), 2.0)
        if self._scenes is not None:
            reply = self._result(self._scenes.call_async(LayOut.Request(seed=self._design.seed + slot.round)))
            if not reply.success:
                raise InputError(reply.message)
        self._ask(f"  Lay out the scene for round {slot.round + 1}, and stand clear. Enter: start. q: quit", "\n")

    def _run(self, slot: Slot) -> str:
        candidate, limit = self._design.candidates[slot.candidate], self._design.options.time_limit
        checkpoint = "" if candidate.openpi_config else candidate.source  # then the node knows only its own server
        goal = RunTask.Goal(strategy=candidate.strategy, checkpoint=checkpoint, time_limit=limit)
        handle = self._result(self._tasks.send_goal_async(goal))
        if not handle.accepted:
            raise InputError("another task is running")
        done = handle.get_result_async()
        key = self._ask(f"  Running, for at most {limit:g} s. Any key stops it; {CHOICE}", None, until=done.done)
        if not done.done():
            handle.cancel_goal_async()
        self._operator.wait(done.done)
        result = done.result().result
        if result.outcome == "refused" or result.start == result.end:
            raise InputError(f"It did not start: {result.message or 'it was cancelled'}")
        if key not in VERDICTS or result.message:
            ending = {"fault": f"Fault: {result.message}", "time_limit": "Time is up"}.get(result.outcome, "Stopped")
            key = self._ask(f"  {ending}. {CHOICE}", "".join(VERDICTS))
        verdict = msg.TrialVerdict(slot=slot.number, round=slot.round, candidate=slot.candidate, verdict=VERDICTS[key])
        verdict.start, verdict.end, verdict.fault = result.start, result.end, result.message
        self._verdicts.publish(verdict)
        self._verdicts.wait_for_all_acked(Duration(seconds=0.2))
        _say(f"  Recorded: {VERDICTS[key]}")
        return VERDICTS[key]

    def _ask(self, question: str, keys: str | None, until: Callable[[], bool] | None = None) -> str:
        """Wait for one of `keys`, or for any. Empty if `until` came first."""
        if until is None:  # a key that stops the arms is never too early
            keyboard.forget_keys()
        _say(question)
        key = ""
        while not (key and (keys is None or key in keys)) and not (until and until()):
            if key == "q" and keys == "\n":
                raise RunEnded
            self._operator.wait(lambda: False, 0.001)
            key = keyboard.pressed()
        return key

    def _result(self, future: Any) -> Any:
        if not self._operator.wait(future.done, PATIENCE):
            raise InputError(f"a node did not answer within {PATIENCE:g} s")
        return future.result()

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for finding in findings_of(message, absolute("recorder", self._operator.node.get_namespace())):
            self._recording_problem = finding.text if finding.remedy else ""


def _on_success(success: Bool) -> None:
    if success.data:
        _say("  The simulator sees success.")


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
