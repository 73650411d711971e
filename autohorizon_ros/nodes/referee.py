"""Runs the simulator's episodes: lays out the scene, starts the executor, and gives the verdict."""

import itertools
from collections.abc import Callable, Generator

from std_srvs.srv import Trigger

import autohorizon_ros.msg as msg
from autohorizon_ros import topics
from autohorizon_ros.control.states import LATCHED as LATCHED_STATES
from autohorizon_ros.control.states import State
from autohorizon_ros.errors import InputError
from autohorizon_ros.nodes.base import CONVERSATION, LATCHED, Shell
from autohorizon_ros.nodes.messages import stamp_of
from autohorizon_ros.stamps import seconds_of
from autohorizon_ros.station.tasks import TIME_LIMIT, Task, task_named

MAX_FAULTS = 3
PATIENCE = 30.0  # s for anything but the policy's start, which can take minutes

Steps = Generator[None]  # each `yield` waits for the next tick


class Referee:
    def __init__(self, node: Shell, reset: Callable[[Task, int], None], commands: list[str], settle: float) -> None:
        """`settle` is the executor's max_state_age: after it, no joint state from before a reset can be in use."""
        self._node, self._reset, self._commands, self._settle = node, reset, commands, settle
        self._task_name, self._seed = node.setting("task", str), node.setting("seed", int)
        self.task = task_named(self._task_name)
        self._episodes, self._recorded = node.setting("episodes", int), node.setting("record", bool)
        self._until_stopped = node.setting("until_stopped", bool, "A stop ends an episode, and no time limit does")
        self._status = msg.ExecutorStatus()
        self._policy_ready = False
        self._now, self._success = 0.0, False

        self._results = node.create_publisher(msg.EpisodeResult, topics.EPISODE, CONVERSATION)
        self._start = node.create_client(Trigger, topics.SERVICES["start"])
        self._stop = node.create_client(Trigger, topics.SERVICES["stop"])
        self._clear = node.create_client(Trigger, topics.SERVICES["reset"])
        node.create_subscription(msg.ExecutorStatus, topics.STATUS, self._on_status, LATCHED)
        node.create_subscription(msg.PolicyInfo, topics.POLICY_INFO, self._on_policy, LATCHED)
        reset(self.task, self._seed)
        self._script = self._run()

    def watch(self, now: float, success: bool) -> None:
        self._now, self._success = now, success
        next(self._script, None)

    def _on_status(self, status: msg.ExecutorStatus) -> None:
        self._status = status

    def _on_policy(self, _: msg.PolicyInfo) -> None:
        self._policy_ready = True

    def _run(self) -> Steps:
        while not self._policy_ready:
            yield
        yield from self._until(self._connected, "to appear")
        faults = 0  # in a row; one may be the policy's bad luck, but more will not go away
        for played in range(self._episodes) if self._episodes else itertools.count():
            fault = yield from self._episode(self._seed + played, f"{played + 1}/{self._episodes or '∞'}")
            faults = faults + 1 if fault else 0
            if faults == min(MAX_FAULTS, self._episodes or MAX_FAULTS):
                raise InputError(f"the run ends on a fault: {fault}")
        self._node.stopping = True

    def _connected(self) -> bool:
        return (
            all(client.service_is_ready() for client in (self._start, self._stop, self._clear))
            and all(self._node.count_publishers(topic) for topic in self._commands)
            and (not self._recorded or self._results.get_subscription_count() > 0)
        )

    def _episode(self, seed: int, number: str) -> Generator[None, None, str]:
        """Returns the fault that ended it, if one did."""
        self._reset(self.task, seed)
        settled = self._now + self._settle + 0.02
        while True:  # the sensors can go stale between the status and the call
            yield from self._until(lambda: self._now > settled and self._status.state == State.IDLE, "to be ready")
            start, call = self._now, self._start.call_async(Trigger.Request())
            yield from self._until(call.done, "to start")
            if call.result().success:
                break
        self._node.get_logger().info(f"episode {number}, seed {seed}: started")
        while not (self._success or self._is_over(start) or self._status.state in LATCHED_STATES):
            yield
        fault = self._status.cause if self._status.state in LATCHED_STATES else ""
        result = msg.EpisodeResult(
            task=self._task_name,
            seed=seed,
            start=stamp_of(start),
            end=stamp_of(self._now),
            success=self._success,
            fault=fault,
        )
        self._results.publish(result)
        verdict = "success" if self._success else "failure"
        self._node.get_logger().info(f"episode {number}, seed {seed}: {verdict} after {self._now - start:.1f} s")
        if self._status.state == State.EMERGENCY_STOP:  # which is for a person to reset
            raise InputError(f"the run ends on an emergency stop: {fault}")
        call = self._stop.call_async(Trigger.Request())
        yield from self._until(call.done, "to stop")
        # As an operator would, before laying out the next scene.
        call = self._clear.call_async(Trigger.Request())
        yield from self._until(lambda: call.done() and self._status.state == State.IDLE, "to come to rest")
        return fault

    def _is_over(self, start: float) -> bool:
        if self._until_stopped:
            return self._status.state == State.IDLE and seconds_of(self._status.stamp) > start
        return self._now - start > TIME_LIMIT

    def _until(self, condition: Callable[[], bool], what: str) -> Steps:
        deadline = self._now + PATIENCE
        while not condition():
            if self._now > deadline:
                raise InputError(f"waited {PATIENCE:g} s for the executor {what}. {self._status.cause}")
            yield
