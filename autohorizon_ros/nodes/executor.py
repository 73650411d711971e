"""The executor node: chunks and joint states in, requests and trajectories out."""

import math
import os
import re
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.logging import LoggingSeverity
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty, String
from std_srvs.srv import Trigger

import autohorizon_ros.msg as msg
from autohorizon_ros import topics
from autohorizon_ros.control import executor
from autohorizon_ros.control.checks import Finding, Statistics
from autohorizon_ros.control.exchange import Request
from autohorizon_ros.control.plan import Plan
from autohorizon_ros.control.robot import Vector
from autohorizon_ros.control.states import COMMANDING, WAITING, State
from autohorizon_ros.control.states import LATCHED as LATCHED_STATES
from autohorizon_ros.control.timeline import Trajectory
from autohorizon_ros.errors import InputError
from autohorizon_ros.graph.recording import RECORDERS
from autohorizon_ros.nodes import messages
from autohorizon_ros.nodes.assignment import Assignment
from autohorizon_ros.nodes.base import CONVERSATION, LATCHED, SENSOR
from autohorizon_ros.nodes.configuration import publish_configuration
from autohorizon_ros.nodes.controllers import Controllers
from autohorizon_ros.nodes.diagnostics import diagnostics_of, findings_of
from autohorizon_ros.nodes.moving import Moving
from autohorizon_ros.nodes.policy_link import PolicyLink
from autohorizon_ros.signals import PARK
from autohorizon_ros.stamps import seconds_of
from autohorizon_ros.station.robot import robot_of

SURVEY_PERIOD = 0.05  # s, of the heartbeat and of the look for other publishers
BUSY_TICK = 0.0005  # s
DIAGNOSTICS_PERIOD = 1.0  # s
SIGNAL_SPREAD = 0.3  # s within which one Ctrl-C arrives, from the terminal and from the launcher
# Deep enough that a fast driver does not crowd out a slow one between two ticks.
JOINT_STATES = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
RESET = "mend the cause, then run `autohorizon control reset`"


class Executor(Moving):
    def __init__(self) -> None:
        super().__init__(topics.STATUS)
        station = self.station()
        assignment = Assignment(self)
        robot, cameras = self.setting("robot", str), self.setting("cameras", bool, "Wait for the observer's cameras")
        self._shared_simulation = self.setting("shared_simulation", bool, "Command nothing but the simulator")
        self._attended = self.setting("needs_arming", bool, "Start disarmed, and run the passive checks to arm")
        dry_run = self.setting("dry_run", bool)
        self._joints, self._states_topic = station.joints, self.resolve_topic_name(station.joint_states)
        self._recorded = self.setting("record", bool)
        self.linger += station.parking_seconds
        os.environ["MUJOCO_GL"] = "disable"  # collision detection needs no OpenGL
        # Ids start at the time of day, so that no reply to an earlier executor can match one.
        self._core = core = executor.Executor(
            assignment.strategy,
            robot_of(station),
            self,
            needs_arming=self._attended,
            dry_run=dry_run,
            first_id=time.time_ns(),
        )
        self._readiness = core.readiness
        if cameras:
            self._readiness.camera_problem = "the observer has not reported yet"
            self._readiness.prerequisites["cameras"] = [Finding("cameras", "the cameras are not checked yet", "wait")]
        self._reported_state, self._said, self._diagnosed = core.state, "", -math.inf
        self._signals_at_parking: int | None = None

        self._controllers = Controllers(self, station, dry_run)
        self._requests = self.create_publisher(msg.ChunkRequest, topics.REQUEST, CONVERSATION)
        self._plans = self.create_publisher(msg.MotionPlan, topics.PLAN, CONVERSATION)
        self._heartbeat = self.create_publisher(Empty, topics.HEARTBEAT, SENSOR)
        self._diagnostics = self.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, 10)
        self._driver_reset = self.create_client(Trigger, topics.DRIVER_RESET)
        self._joint_states = self.inbox(JointState, station.joint_states, JOINT_STATES)
        self._policy = PolicyLink(self, core, station, robot != "sim", self._refuse)
        self.create_subscription(msg.ActionChunk, topics.CHUNK, self._on_chunk, CONVERSATION)
        self.create_subscription(String, topics.CAMERA_PROBLEM, self._on_cameras, LATCHED)
        if self._attended:
            self.create_subscription(msg.StateStatistics, topics.STATE_STATISTICS, self._on_statistics, LATCHED)
            self.create_subscription(DiagnosticArray, topics.CAMERA_CHECKS, self._on_camera_checks, LATCHED)
            self._readiness.prerequisites["statistics"] = [Finding("units", "the policy is not ready", "wait for it")]
        if robot == "yam":
            self._readiness.interlocks["driver"] = Finding("driver", "the driver has not reported", "see its log")
            self.create_subscription(msg.ExecutorStatus, topics.DRIVER_STATUS, self._on_driver, LATCHED)

        moving = {"arm": core.arm, "ramp": core.ramp, "nudge": core.nudge, "resume": core.resume}
        for name, act in (moving | {"start": lambda now: core.start(now, assignment.prompt)}).items():
            self.offer(topics.SERVICES[name], partial(self._set_off, name, act))
        stopping = {"disarm": core.disarm, "pause": core.pause, "stop": core.stop, "reset": self._reset}
        for name, halt in stopping.items():
            self.offer(topics.SERVICES[name], partial(self._do, halt))
        self.offer(topics.SERVICES["emergency_stop"], partial(self.emergency_stop, "an emergency stop was requested"))
        publish_configuration(self, station)
        assignment.follow(core, self._policy)
        self._surveyed = -math.inf
        self.create_timer(executor.TICK, self._on_timer)

    def request(self, request: Request) -> None:
        strategy = self._core.strategy.text
        self._requests.publish(messages.request_message(request, self.now(), strategy, list(self._joints)))

    def command(self, plan: Plan, trajectory: Trajectory) -> None:
        self._controllers.command(trajectory)
        self._plans.publish(messages.plan_message(plan, list(self._joints)))

    def stream(self, positions: Vector) -> None:
        self._controllers.stream(positions)

    def warn(self, message: str) -> None:
        self.say(LoggingSeverity.WARN, message)

    def emergency_stop(self, cause: str) -> None:
        self._do(partial(self._core.emergency_stop, cause))

    def begin_stop(self) -> None:
        self._stop_began = time.monotonic()
        self._do(self._core.stop)

    def may_end(self) -> bool:
        core, now = self._core, self.now()
        if self._signals_at_parking is not None:
            if len(self.signals) > self._signals_at_parking:
                core.stop()
        elif core.state is State.STOPPING or (self._attended and time.monotonic() < self._stop_began + SIGNAL_SPREAD):
            return False
        elif PARK in self.signals and core.state not in LATCHED_STATES:
            self._signals_at_parking = len(self.signals)
            try:
                core.end(now)
            except InputError as error:
                core.fault(str(error))
            self._report()
        return core.state is not State.MOVING and core.at_rest(now)

    def _refuse(self, error: InputError) -> None:
        if not self._attended:  # an operator sees it as the reason why the arms cannot be armed
            raise error

    def _on_statistics(self, message: msg.StateStatistics) -> None:
        fits = len(message.low) == len(message.high) == len(self._joints)
        self._readiness.statistics = Statistics(np.array(message.low), np.array(message.high)) if fits else None
        self._readiness.prerequisites["statistics"] = []

    def _measure(self) -> None:
        for arrived, state in self._joint_states():
            positions = messages.positions_of(state, self._joints)
            self._core.measure(arrived, seconds_of(state.header.stamp), state.name, positions)

    def _on_chunk(self, chunk: msg.ActionChunk) -> None:
        self._measure()
        self._policy.watch()
        self._core.receive(self.now(), chunk.request_id, messages.reply_of(chunk))

    def _on_cameras(self, problem: String) -> None:
        self._readiness.camera_problem = problem.data

    def _on_camera_checks(self, message: DiagnosticArray) -> None:
        self._readiness.prerequisites["cameras"] = findings_of(message)

    def _on_driver(self, status: msg.ExecutorStatus) -> None:
        self._readiness.interlocks["driver"] = Finding(
            "driver", status.cause or "its buses are healthy", RESET if status.cause else ""
        )
        if status.state == State.EMERGENCY_STOP:
            self.emergency_stop(status.cause)
        elif status.state == State.FAULT:
            self._do(partial(self._core.fault, status.cause))

    def _reset(self) -> None:
        self.require_button_released()
        if self._driver_reset.service_is_ready():
            self._driver_reset.call_async(Trigger.Request())
        self._core.reset()

    def _set_off(self, name: str, act: Callable[[float], None]) -> None:
        if self.stopping:
            raise InputError(f"cannot {name}: the executor is shutting down")
        self._measure()
        self._survey()
        self._do(partial(act, self.now()))

    def _do(self, act: Callable[[], None]) -> None:
        act()
        self._tick()

    def _on_timer(self) -> None:
        started = time.monotonic()
        self._tick()
        busy = time.monotonic() > started + BUSY_TICK  # then the survey can wait for one more
        if started > self._surveyed + SURVEY_PERIOD + (busy - 0.5) * executor.TICK:
            self._survey()

    def _tick(self) -> None:
        self._measure()
        self._core.tick(self.now())
        if self._core.state != self._reported_state:
            self._report()

    def _survey(self) -> None:
        self._surveyed = time.monotonic()
        self._heartbeat.publish(Empty())
        self._policy.watch()
        if self._shared_simulation:
            self._readiness.interlocks["simulation"] = self._controllers.only_simulated(self._core.state in COMMANDING)
        self._readiness.interlocks["publishers"] = self._controllers.competitors()
        if self._core.state is State.DISARMED:
            self._readiness.prerequisites["controllers"] = [self._controllers.listeners()]
            self._readiness.prerequisites["recording"] = [self._recording()] if self._recorded else []
        self._report()

    def _recording(self) -> Finding:
        """Or the bag would lack the beginning of the run, or all of it."""
        listeners = self.get_subscriptions_info_by_topic(self._states_topic)
        if any(listener.node_name.startswith(RECORDERS) for listener in listeners):
            return Finding("recording", "the recorder listens")
        return Finding("recording", "the recorder is not listening", "wait, see its log, or launch with record:=false")

    def _report(self) -> None:
        core, now = self._core, self.now()
        self._reported_state, cause = core.state, core.cause or core.obstacle(now)
        state = WAITING if core.state is State.IDLE and cause else str(core.state)
        self.show(state, cause)
        line = f"{state}: {cause}" if cause else state
        news, self._said = (gist := re.sub(r"-?[\d.]+", "", line)) != self._said, gist  # readings change all the time
        if news and core.state in LATCHED_STATES:
            self.say(LoggingSeverity.ERROR, line)
        elif news and (self._attended or core.state is State.HOLDING):
            self.say(LoggingSeverity.WARN if core.state is State.HOLDING else LoggingSeverity.INFO, line)
        if news or time.monotonic() > self._diagnosed + DIAGNOSTICS_PERIOD:
            self._diagnosed = time.monotonic()
            checks = self._readiness.for_arming if core.state is State.DISARMED else self._readiness.for_running
            summary = Finding("state", line, RESET if core.state in LATCHED_STATES else "")
            self._diagnostics.publish(diagnostics_of(self, [summary, *checks(now)]))
