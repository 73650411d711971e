"""The executor node: chunks and joint states in, requests and trajectories out."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

import autohorizon_ros.msg as msg
from autohorizon_ros import topics
from autohorizon_ros.control import executor
from autohorizon_ros.control.exchange import PolicyTraits, Request
from autohorizon_ros.control.executor import State
from autohorizon_ros.control.plan import Plan
from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.control.timeline import Trajectory
from autohorizon_ros.errors import InputError
from autohorizon_ros.nodes import messages
from autohorizon_ros.nodes.base import COMMANDS, CONVERSATION, LATCHED, Shell
from autohorizon_ros.settings.station import StationSettings
from autohorizon_ros.stamps import seconds_of

WAITING = "waiting"  # idle, but unable to start


class Executor(Shell):
    def __init__(self) -> None:
        super().__init__()
        station = StationSettings.read(Path(self.setting("station", str)))
        self._strategy = Strategy.parse(self.setting("strategy", str))
        self._prompt = self.setting("prompt", str)
        self._joints = list(station.joints)
        # Ids start at the time of day, so that no reply to an earlier executor can match one.
        self._core = executor.Executor(self._strategy, station.limits, station.timing, self, first_id=time.time_ns())
        self._core.camera_problem = "the observer has not reported yet"
        self._shown = ("", "")

        self._controllers = [
            (self.create_publisher(JointTrajectory, controller.topic, COMMANDS), controller.joints)
            for controller in station.controllers
        ]
        self._requests = self.create_publisher(msg.ChunkRequest, topics.REQUEST, CONVERSATION)
        self._plans = self.create_publisher(msg.MotionPlan, topics.PLAN, CONVERSATION)
        self._status = self.create_publisher(msg.ExecutorStatus, topics.STATUS, LATCHED)
        self.create_subscription(JointState, station.joint_states, self._on_joints, qos_profile_sensor_data)
        self.create_subscription(msg.PolicyInfo, topics.POLICY_INFO, self._on_policy, LATCHED)
        self.create_subscription(msg.ActionChunk, topics.CHUNK, self._on_chunk, CONVERSATION)
        self.create_subscription(String, topics.CAMERA_PROBLEM, self._on_cameras, LATCHED)
        self.create_service(Trigger, topics.START_SERVICE, partial(self._on_call, self._start))
        self.create_service(Trigger, topics.STOP_SERVICE, partial(self._on_call, self._core.stop))
        self.create_service(Trigger, topics.RESET_SERVICE, partial(self._on_call, self._core.reset))
        self.create_timer(executor.TICK, self._tick)

    def request(self, request: Request) -> None:
        self._requests.publish(messages.request_message(request, self.now(), self._strategy.text, self._joints))

    def command(self, plan: Plan, trajectory: Trajectory) -> None:
        for publisher, joints in self._controllers:
            publisher.publish(messages.trajectory_message(trajectory, joints, list(map(self._joints.index, joints))))
        self._plans.publish(messages.plan_message(plan, self._joints))

    def warn(self, message: str) -> None:
        self.get_logger().warning(message)

    def begin_stop(self) -> None:
        self._core.stop()

    def may_end(self) -> bool:
        return self._core.at_rest(self.now())

    def _on_policy(self, info: msg.PolicyInfo) -> None:
        traits = PolicyTraits(info.horizon, info.rate, info.joints, "consensus" in info.sampling_modes, info.latency)
        self._core.connect(traits)

    def _on_joints(self, state: JointState) -> None:
        self._core.measure(self.now(), seconds_of(state.header.stamp), state.name, state.position)

    def _on_chunk(self, chunk: msg.ActionChunk) -> None:
        self._core.receive(self.now(), chunk.request_id, messages.reply_of(chunk))

    def _on_cameras(self, problem: String) -> None:
        self._core.camera_problem = problem.data

    def _start(self) -> None:
        if self.stopping:
            raise InputError("cannot start: the executor is shutting down")
        self._core.start(self.now(), self._prompt)

    def _on_call(self, act: Callable[[], None], _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            act()
            response.success = True
        except InputError as error:
            response.message = str(error)
        self._tick()
        return response

    def _tick(self) -> None:
        core, now = self._core, self.now()
        core.tick(now)
        state, cause = str(core.state), core.cause
        if core.state is State.IDLE and (cause := core.obstacle(now)):
            state = WAITING
        if (state, cause) != self._shown:
            self._shown = state, cause
            self._status.publish(msg.ExecutorStatus(stamp=messages.stamp_of(now), state=state, cause=cause))
            if core.state is State.FAULT:
                self.get_logger().error(f"fault: {cause}")
            elif core.state is State.HOLDING:
                self.warn(f"holding: {cause}")
