"""The executor's state machine: takes the operator's commands, and turns every fault into a stop."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.control import faults, moves
from autohorizon_ros.control.checks import Finding
from autohorizon_ros.control.commander import Commander, Controllers
from autohorizon_ros.control.conversation import Conversation
from autohorizon_ros.control.exchange import Chunk, PolicyTraits, Request
from autohorizon_ros.control.faults import Fault
from autohorizon_ros.control.readiness import Readiness, first_failure
from autohorizon_ros.control.robot import Robot, Vector
from autohorizon_ros.control.schedule import schedule_for
from autohorizon_ros.control.sequencer import Sequencer
from autohorizon_ros.control.states import COMMANDING, IN_A_RUN, LATCHED, State
from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.control.timeline import TooLate
from autohorizon_ros.errors import InputError

TICK = 0.01  # s between calls of `tick`
CLOCK_TREMOR = 0.001  # s by which time may seem to run backward


class Surroundings(Controllers, Protocol):
    def request(self, request: Request) -> None: ...
    def warn(self, message: str) -> None: ...


class Executor:
    """A command that would set the arms moving raises InputError if it cannot. One that stops them always works."""

    def __init__(
        self,
        strategy: Strategy,
        robot: Robot,
        out: Surroundings,
        *,
        needs_arming: bool = False,
        dry_run: bool = False,
        first_id: int = 1,
    ) -> None:
        """In a `dry_run`, `out` is expected to pass nothing on, so the arms are not expected to follow."""
        self.strategy, self._robot, self._out = strategy, robot, out
        self._needs_arming, self._dry_run, self._armed = needs_arming, dry_run, not needs_arming
        self._commander, self._conversation = Commander(robot, out), Conversation(first_id, out.warn)
        self._time = -math.inf
        self._after_move = State.IDLE
        self.readiness = Readiness(robot)
        self.state, self.cause = self._ready_state, ""

    # What the node hears

    def connect(self, policy: PolicyTraits | str) -> None:
        """Take on a policy that has become ready for `strategy`, or refuse one that cannot work, or says why not."""
        if self.state in IN_A_RUN:
            self.fault("the policy restarted during a run")
        try:
            if isinstance(policy, str):
                raise InputError(policy)
            self._robot.limits.require_joints(policy.joints)
            self._schedule = schedule_for(self.strategy, policy, self._robot.timing)
        except InputError as error:
            self.readiness.policy = Finding("policy", str(error), "then choose another strategy, or launch again")
            raise
        self._policy = policy
        self.readiness.policy = Finding("policy", f"its {policy.latency * 1000:.0f} ms suit {self.strategy.text}")

    def measure(self, now: float, stamp: float, names: Sequence[str], positions: Sequence[float]) -> None:
        self.readiness.joints.update(now, stamp, names, positions)

    def receive(self, now: float, request_id: int, reply: Chunk | str) -> None:
        """`reply` is the chunk, or why the policy has none."""
        self._watch(now)  # a reply that is late, or finds the sensors stale, must not move the arms
        if not self._conversation.answered(request_id):
            if self.state is State.RUNNING:
                self._out.warn(f"refused chunk {request_id}: it is repeated, late or out of order")
            return
        with self._braking_on_failure():
            if isinstance(reply, str):
                raise Fault(f"the policy failed: {reply}")
            faults.check_chunk(reply.actions, self._policy.horizon, self._robot.limits)
            self._commander.send(self._sequencer.join(now, request_id, reply))

    def tick(self, now: float) -> None:
        self._watch(now)
        if self.state in COMMANDING or not self.at_rest(now):
            with self._braking_on_failure():
                self._commander.stream(now)
            return
        self._commander.settle(self._measured)
        if self.state is State.STOPPING:
            self.state = self._ready_state

    # Commands that can lead to motion

    def arm(self, now: float) -> None:
        if self.state is not State.IDLE:
            self._require("arm", now, State.DISARMED, self.readiness.for_arming(now))
            self._armed = self.readiness.grippers_verified = True
            self.state = State.IDLE

    def start(self, now: float, prompt: str) -> None:
        self._require("start", now, State.IDLE, self.readiness.for_starting(now))
        self._prompt = prompt
        self._run(now)

    def resume(self, now: float) -> None:
        self._require("resume", now, State.PAUSED, self.readiness.for_running(now))
        self._run(now)

    def ramp(self, now: float) -> None:
        """Go slowly to the start pose."""
        self._require("ramp", now, State.IDLE, self.readiness.for_moving(now))
        if np.isnan(self._robot.start_pose).all():
            raise InputError("cannot ramp: no arm in the station file has a `start` pose")
        self._move(now, "ramp", [self._route(self._robot.start_pose)], State.IDLE)

    def nudge(self, now: float) -> None:
        self._require("nudge", now, State.IDLE, self.readiness.for_moving(now))
        self._move(now, "nudge", [moves.nudges(self._origin, self._robot.limits, self._robot.timing)], State.IDLE)

    def end(self, now: float) -> None:
        """Park, if an operator has armed the arms and they have a park pose. The grippers keep their grip."""
        start, park = self._robot.start_pose, self._robot.park_pose
        if self.state is State.DISARMED or (
            self.state is State.IDLE and (self._dry_run or not self._needs_arming or np.isnan(park).all())
        ):
            self.state = State.ENDED
            return
        self._require("park", now, State.IDLE, self.readiness.for_moving(now))
        detour = np.where(np.isnan(park), np.nan, start)
        self._move(now, "park", [self._route(park), self._route(detour, park)], State.ENDED)

    # Commands that stop it

    def pause(self) -> None:
        if self.state in IN_A_RUN:
            self._halt(State.PAUSED)
        elif self.state is State.MOVING:
            self.stop()

    def stop(self) -> None:
        if self.state in COMMANDING or self.state is State.PAUSED:
            self._halt(State.STOPPING)

    def disarm(self) -> None:
        self._armed = False
        if self.state not in LATCHED | {State.DISARMED, State.ENDED}:
            self._halt(State.STOPPING)

    def fault(self, cause: str) -> None:
        if self.state not in LATCHED:
            self._halt(State.FAULT, cause)

    def emergency_stop(self, cause: str) -> None:
        if self.state is not State.EMERGENCY_STOP:
            self._halt(State.EMERGENCY_STOP, f"{cause}, after: {self.cause}" if self.state is State.FAULT else cause)

    def reset(self) -> None:
        """Clear a fault or an emergency stop. Real arms must then be armed again."""
        if self.state in LATCHED:
            self._armed &= not self._needs_arming
            self.state, self.cause = State.STOPPING, ""

    # What it tells

    def at_rest(self, now: float) -> bool:
        return self._commander.at_rest(now)

    def obstacle(self, now: float) -> str:
        """What keeps a disarmed executor from being armed, or an idle one from starting."""
        if self.state is State.DISARMED:
            return first_failure(self.readiness.for_arming(now))
        return first_failure(self.readiness.for_starting(now)) if self.state is State.IDLE else ""

    @property
    def _ready_state(self) -> State:
        return State.IDLE if self._armed else State.DISARMED

    @property
    def _measured(self) -> Vector:
        return self.readiness.joints.positions

    @property
    def _origin(self) -> Vector:
        return self._measured.copy() if self._dry_run else self._commander.origin(self._measured)

    def _require(self, action: str, now: float, state: State, findings: Iterator[Finding]) -> None:
        if self.state is not state:
            cause = f" ({self.cause})" if self.cause else ""
            raise InputError(f"cannot {action}: the executor's state is {self.state}{cause}, not {state}")
        if problem := first_failure(findings) if self.at_rest(now) else "the arms are still braking":
            raise InputError(f"cannot {action}: {problem}")

    def _run(self, now: float) -> None:
        self._commander.begin(now, self._origin, self._policy.rate)
        self.state = State.RUNNING
        self._restart_sequence()

    def _restart_sequence(self) -> None:
        self._sequencer = Sequencer(self.strategy, self._policy.horizon, self._schedule, self._commander.motion)

    def _route(self, *poses: Vector) -> NDArray[np.float64]:
        waypoints = [self._origin]
        for pose in poses:
            waypoints.append(np.where(np.isnan(pose), waypoints[-1], pose))
        return moves.ramp(waypoints, self._robot.limits, self._robot.timing)

    def _move(self, now: float, action: str, routes: list[NDArray[np.float64]], then: State) -> None:
        """Take the first of `routes` that is clear all the way."""
        guard, problems = self._robot.workspace(self._origin), []
        for rows in routes:
            try:
                guard(rows)
            except Fault as fault:
                problems.append(fault)
                continue
            motion = self._commander.begin(now, self._origin, moves.ROW_RATE / self._robot.timing.speed_scale)
            self.state, self.cause, self._after_move = State.MOVING, action, then
            with self._braking_on_failure():
                self._commander.send(motion.run(self._out.now(), 0, rows, None, 0, overridden=False))
            return
        raise InputError(f"cannot {action}: {problems[0]}")

    def _watch(self, now: float) -> None:
        jump, self._time = now - self._time, now
        if jump < -CLOCK_TREMOR:
            self._commander.shift(jump)  # the controllers would otherwise wait, and then run the old motion again
            if self.state in LATCHED:
                self._halt(self.state, self.cause)
            elif self.state in COMMANDING or not self.at_rest(now):
                self.fault(f"the clock jumped {-jump:.3f} s back")
        if self.state not in COMMANDING:
            return
        with self._braking_on_failure():
            self._check(now)
            camera_problem, motion = self.readiness.camera_problem, self._commander.motion
            if self.state is State.MOVING:
                self._commander.send(motion.refill(now))
                if self.at_rest(now):
                    self.state, self.cause = self._after_move, ""
            elif not camera_problem:
                self.state, self.cause = State.RUNNING, ""
                self._commander.send(motion.refill(now))
                self._ask_if_due(now)
            elif self.state is State.RUNNING:
                self._halt(State.HOLDING, camera_problem)

    def _check(self, now: float) -> None:
        joints = self.readiness.joints
        failed = next((finding.text for finding in self.readiness.interlocks.values() if finding.remedy), "")
        if problem := failed or joints.problem(now, self._robot.timing.max_state_age):
            raise Fault(problem)
        if not self._dry_run:
            command = self._commander.motion.timeline.position(joints.stamp)
            faults.check_gap("the controller does not follow: the arm", joints.positions, command, self._robot.limits)

    def _ask_if_due(self, now: float) -> None:
        patience = self._policy.patience(self._robot.timing)
        if (request_id := self._conversation.next_id(now, self._sequencer.due(now), patience)) is not None:
            if self._dry_run:  # the arms have stayed where they were, so each chunk is a first one
                self._run(now)
            self._out.request(self._sequencer.request(now, request_id, self._prompt, self.readiness.joints))

    def _halt(self, state: State, cause: str = "") -> None:
        # Arms that rest get no message: someone may have moved them since the last one.
        if self.state in COMMANDING or not self.at_rest(self._out.now()):
            self._commander.brake(emergency=state is State.EMERGENCY_STOP)
        self.state, self.cause = state, cause
        self._conversation.abandon()
        if state in IN_A_RUN:
            self._restart_sequence()

    @contextmanager
    def _braking_on_failure(self) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            self.fault(str(fault))
        except TooLate:
            late = "the executor was held up for longer than the delivery margin"
            if self.state is State.MOVING:
                self.fault(late)
            else:
                self._out.warn(f"{late}; braking and asking again")
                self._halt(State.RUNNING)
