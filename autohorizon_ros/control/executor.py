"""The executor: starts and stops runs, watches the sensors and the policy, and turns every fault into a stop."""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from autohorizon_ros.control import faults
from autohorizon_ros.control.exchange import Chunk, PolicyTraits, Request
from autohorizon_ros.control.faults import Fault
from autohorizon_ros.control.motion import Motion
from autohorizon_ros.control.plan import Plan
from autohorizon_ros.control.robot import Limits, Timing
from autohorizon_ros.control.schedule import schedule_for
from autohorizon_ros.control.sensors import JointStates
from autohorizon_ros.control.sequencer import Sequencer
from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.control.timeline import TooLate, Trajectory
from autohorizon_ros.errors import InputError

TICK = 0.01  # s between calls of `tick`
ATTEMPTS = 3  # requests in a row without an answer are a fault
SETTLE = 0.1  # s at rest before a stopped run counts as over


class State(StrEnum):
    IDLE = "idle"
    RUNNING = "running"
    HOLDING = "holding"  # for a camera; the run goes on once it is back
    STOPPING = "stopping"
    FAULT = "fault"


class Surroundings(Protocol):
    def now(self) -> float: ...  # the time as it passes within a call
    def request(self, request: Request) -> None: ...
    def command(self, plan: Plan, trajectory: Trajectory) -> None: ...
    def warn(self, message: str) -> None: ...


@dataclass(frozen=True)
class Pending:
    id: int
    deadline: float
    attempt: int


class Executor:
    def __init__(
        self, strategy: Strategy, limits: Limits, timing: Timing, out: Surroundings, first_id: int = 1
    ) -> None:
        self._strategy, self._limits, self._timing, self._out = strategy, limits, timing, out
        self._joints = JointStates(limits.names)
        self._ids = itertools.count(first_id)
        self._pending: Pending | None = None
        self._connected = False
        self._rests_from = -math.inf
        self.state, self.cause = State.IDLE, ""
        self.camera_problem = ""

    def connect(self, policy: PolicyTraits) -> None:
        """Take on a policy that has become ready, or refuse one that cannot work."""
        if self.state in (State.RUNNING, State.HOLDING):
            self._brake(State.FAULT, "the policy restarted during a run")
        self._limits.require_joints(policy.joints)
        self._schedule = schedule_for(self._strategy, policy, self._timing)
        self._policy, self._connected = policy, True

    def at_rest(self, now: float) -> bool:
        return now >= self._rests_from + SETTLE

    def measure(self, now: float, stamp: float, names: Sequence[str], positions: Sequence[float]) -> None:
        self._joints.update(now, stamp, names, positions)

    def obstacle(self, now: float) -> str:
        """Why a run cannot start now; empty if it can."""
        if self.state is not State.IDLE:
            return self.cause or f"the executor is {self.state}"
        if not self._connected:
            return "the policy is not ready"
        if problem := self._joints.problem(now, self._timing.max_state_age):
            return problem
        try:  # in the wrong unit, even holding the measured pose would be a lunge
            faults.check_range("the joint state", self._joints.positions[None], self._limits)
        except Fault as fault:
            return str(fault)
        return self.camera_problem

    def start(self, now: float, prompt: str) -> None:
        """Start a run from the measured pose."""
        if obstacle := self.obstacle(now):
            raise InputError(f"cannot start: {obstacle}")
        pose = self._joints.positions.copy()
        self._prompt, self.state = prompt, State.RUNNING
        self._motion = Motion(pose, self._limits, self._timing, self._policy.rate, self._out.now)
        self._restart_sequence()

    def stop(self) -> None:
        if self.state in (State.RUNNING, State.HOLDING):
            self._brake(State.STOPPING, "")

    def reset(self) -> None:
        """Clear a fault. Nothing moves until the next start."""
        if self.state is State.FAULT:
            self.state, self.cause = State.STOPPING, ""

    def tick(self, now: float) -> None:
        if self.state is State.STOPPING and self.at_rest(now):
            self.state = State.IDLE
        if self.state not in (State.RUNNING, State.HOLDING):
            return
        with self._braking_on_failure():
            if problem := self._joints.problem(now, self._timing.max_state_age):
                raise Fault(problem)
            command = self._motion.timeline.position(self._joints.stamp)
            faults.check_gap("the controller does not follow: the arm", self._joints.positions, command, self._limits)
            if not self.camera_problem:
                self.state, self.cause = State.RUNNING, ""
                if piece := self._motion.refill(now):
                    self._command(*piece)
                self._ask_if_due(now)
            elif self.state is State.RUNNING:
                self._brake(State.HOLDING, self.camera_problem)

    def receive(self, now: float, request_id: int, reply: Chunk | str) -> None:
        """`reply` is the chunk, or why the policy has none."""
        self.tick(now)  # a reply that is late, or finds the sensors stale, must not move the arms
        if self._pending is None or request_id != self._pending.id:
            if self.state is State.RUNNING:
                self._out.warn(f"refused chunk {request_id}: it is repeated, late or out of order")
            return
        self._pending = None
        with self._braking_on_failure():
            if isinstance(reply, str):
                raise Fault(f"the policy failed: {reply}")
            faults.check_chunk(reply.actions, self._policy.horizon, self._limits)
            self._command(*self._sequencer.join(now, request_id, reply))

    def _ask_if_due(self, now: float) -> None:
        attempt = 1
        if self._pending is not None:
            if now <= self._pending.deadline:
                return
            if self._pending.attempt == ATTEMPTS:
                raise Fault(f"the policy is late: {ATTEMPTS} requests in a row had no answer in {self._patience:.1f} s")
            self._out.warn(f"no answer to request {self._pending.id} in {self._patience:.1f} s; asking again")
            attempt += self._pending.attempt
        elif not self._sequencer.due(now):
            return
        self._pending = Pending(next(self._ids), now + self._patience, attempt)
        self._out.request(self._sequencer.request(now, self._pending.id, self._prompt, self._joints))

    @property
    def _patience(self) -> float:
        return 2 * self._policy.latency + self._timing.policy_grace

    def _restart_sequence(self) -> None:
        self._sequencer = Sequencer(self._strategy, self._policy.horizon, self._schedule, self._motion)

    def _brake(self, state: State, cause: str) -> None:
        self.state, self.cause, self._pending = state, cause, None
        self._restart_sequence()
        for _ in range(ATTEMPTS):  # failing that, the last trajectory stands, and it ends in a braking tail too
            with suppress(Fault, TooLate):
                return self._command(*self._motion.brake(self._out.now()))
        return None

    def _command(self, plan: Plan, trajectory: Trajectory) -> None:
        self._rests_from = self._motion.timeline.rests_from
        self._out.command(plan, trajectory)

    @contextmanager
    def _braking_on_failure(self) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            self._brake(State.FAULT, str(fault))
        except TooLate:
            self._out.warn("the executor was held up for longer than the delivery margin; braking and asking again")
            self._brake(State.RUNNING, "")
