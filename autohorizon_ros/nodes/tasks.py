"""The task node: the `run_task` action. It commands the executor as an operator would, so no limit is bypassed."""

import math
import threading
import time
from typing import Any

from rcl_interfaces.srv import SetParametersAtomically
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.client import Client
from rclpy.executors import Executor, MultiThreadedExecutor
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

import autohorizon_ros.msg as msg
from autohorizon_ros import topics
from autohorizon_ros.action import RunTask
from autohorizon_ros.analysis.decoding import plan_of
from autohorizon_ros.analysis.metrics import figures_of
from autohorizon_ros.analysis.tally import tally
from autohorizon_ros.control.plan import Plan
from autohorizon_ros.control.states import LATCHED, PREPARING, UNDER_WAY, State
from autohorizon_ros.errors import InputError
from autohorizon_ros.nodes.base import CONVERSATION, Shell
from autohorizon_ros.nodes.messages import stamp_of
from autohorizon_ros.stamps import seconds_of

FEEDBACK_PERIOD = 0.1  # s
PATIENCE = 10.0  # s for the executor to answer, or to come to rest
STATUS_DELAY = 1.0  # s by which a status may trail a service's reply


class Tasks(Shell):
    def __init__(self) -> None:
        super().__init__()
        self._arm_joints = ~self.station().limits.grippers
        self._launched_with = {name: self.setting(name, str) for name in ("prompt", "strategy")}
        self._busy, self._news = threading.Lock(), threading.Event()
        self._status = msg.ExecutorStatus()
        self._forget()

        self._start, self._stop = (self.create_client(Trigger, topics.SERVICES[name]) for name in ("start", "stop"))
        self._configure = self.create_client(SetParametersAtomically, "executor/set_parameters_atomically")
        self.create_subscription(msg.ExecutorStatus, topics.STATUS, self._on_status, CONVERSATION)
        self.create_subscription(msg.ChunkRequest, topics.REQUEST, self._on_request, CONVERSATION)
        self.create_subscription(msg.ActionChunk, topics.CHUNK, self._on_chunk, CONVERSATION)
        self.create_subscription(msg.MotionPlan, topics.PLAN, self._on_plan, CONVERSATION)
        self._server = ActionServer(
            self,
            RunTask,
            topics.TASK,
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            goal_callback=lambda _: GoalResponse.ACCEPT if self._busy.acquire(blocking=False) else GoalResponse.REJECT,
            cancel_callback=self._on_cancel,
        )

    @classmethod
    def spinner(cls) -> Executor:
        return MultiThreadedExecutor(3)  # a task blocks one

    def may_end(self) -> bool:
        if self._busy.locked():
            self._last_busy = time.monotonic()
        return time.monotonic() > self._last_busy + FEEDBACK_PERIOD  # for the result to be fetched

    def _forget(self) -> None:
        self._plans: dict[float, Plan] = {}
        self._requests: dict[int, float] = {}
        self._feedback, self._began, self._cancelled, self._last_busy = RunTask.Feedback(), False, False, 0.0

    def _on_status(self, status: msg.ExecutorStatus) -> None:
        self._status = status
        self._began |= status.state in UNDER_WAY
        self._news.set()

    def _on_request(self, request: msg.ChunkRequest) -> None:
        if self._busy.locked():
            self._requests[request.id] = seconds_of(request.stamp)

    def _on_chunk(self, chunk: msg.ActionChunk) -> None:
        if (asked := self._requests.get(chunk.request_id)) is not None:
            self._feedback.execution_steps, self._feedback.latency = chunk.horizon.execution_steps, self.now() - asked

    def _on_plan(self, message: msg.MotionPlan) -> None:
        if self._busy.locked():
            self._plans[seconds_of(message.start)] = plan_of(message)

    def _on_cancel(self, _: ServerGoalHandle) -> CancelResponse:
        self._cancelled = True
        self._news.set()
        return CancelResponse.ACCEPT

    def _execute(self, handle: ServerGoalHandle) -> RunTask.Result:
        try:
            result = self._run(handle)
        except InputError as error:
            result = RunTask.Result(outcome="refused", message=str(error))
        while self._cancelled and not handle.is_cancel_requested:  # rclpy changes its state after our callback
            time.sleep(0.001)
        if result.outcome in ("refused", "fault"):
            handle.abort()
        else:
            handle.canceled() if self._cancelled else handle.succeed()
        self._forget()
        self._busy.release()
        return result

    def _run(self, handle: ServerGoalHandle) -> RunTask.Result:
        goal = handle.request
        if not goal.time_limit >= 0:
            raise InputError(f"time_limit must be 0 or more seconds, not {goal.time_limit}")
        settings = {name: getattr(goal, name) or default for name, default in self._launched_with.items()}
        parameters = [
            Parameter(name, value=text) for name, text in (settings | {"checkpoint": goal.checkpoint}).items()
        ]
        request = SetParametersAtomically.Request(parameters=[p.to_parameter_msg() for p in parameters])
        if not (verdict := self._call(self._configure, request).result).successful:
            raise InputError(verdict.reason)
        while not self._cancelled:
            start, self._began = self.now(), False
            if (reply := self._call(self._start, Trigger.Request())).success:
                return self._follow(handle, start, goal.time_limit or math.inf)
            if PREPARING not in reply.message or self.stopping:
                raise InputError(reply.message)
            self._report(handle, 0.0, FEEDBACK_PERIOD)
        return RunTask.Result(outcome="cancelled")

    def _follow(self, handle: ServerGoalHandle, start: float, limit: float) -> RunTask.Result:
        outcome = ""
        try:
            while not outcome:
                elapsed = self.now() - start
                ended = self._status.state not in UNDER_WAY and (self._began or elapsed > STATUS_DELAY)
                if self._cancelled or ended or self.stopping or elapsed >= limit:
                    outcome = "cancelled" if self._cancelled else "time_limit" if elapsed >= limit else "stopped"
                else:
                    self._report(handle, elapsed, min(FEEDBACK_PERIOD, limit - elapsed))
        finally:
            end = self.now()
            if not self.stopping:  # then the executor brakes by itself, and may be parking
                self._stop.call_async(Trigger.Request())
        deadline = time.monotonic() + (STATUS_DELAY if self.stopping else PATIENCE)
        while time.monotonic() < deadline and (
            self._status.state in UNDER_WAY | {State.STOPPING} or not (self._began or self._status.state in LATCHED)
        ):
            self._report(handle, end - start, FEEDBACK_PERIOD)
        fault = self._status.cause if self._status.state in LATCHED else ""
        if self._status.state in UNDER_WAY:
            fault = "the executor did not confirm the stop"
        plans = [plan for begins, plan in sorted(self._plans.items()) if begins >= start]
        figures = figures_of(tally(plans, self._arm_joints, start, end, None, len(self._requests), fault))
        return RunTask.Result(
            outcome="fault" if fault else outcome,
            message=fault,
            start=stamp_of(start),
            end=stamp_of(end),
            metric_names=list(figures),
            metric_values=list(figures.values()),
        )

    def _report(self, handle: ServerGoalHandle, elapsed: float, then_wait: float) -> None:
        feedback = self._feedback
        feedback.state, feedback.cause, feedback.elapsed = self._status.state, self._status.cause, elapsed
        handle.publish_feedback(feedback)
        self._news.wait(then_wait)
        self._news.clear()

    def _call(self, client: Client, request: Any) -> Any:
        if not client.wait_for_service(PATIENCE) or (reply := client.call(request, PATIENCE)) is None:
            self._stop.call_async(Trigger.Request())  # a start might yet arrive
            raise InputError(f"{client.service_name} did not answer within {PATIENCE:g} s")
        return reply
