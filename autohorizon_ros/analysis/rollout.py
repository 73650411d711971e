"""One episode in virtual time: the executor, the policy and MuJoCo, with a latency during which the world moves on."""

from dataclasses import dataclass, field

import numpy as np

from autohorizon_ros.analysis.tally import Tally, tally
from autohorizon_ros.control.exchange import Chunk, PolicyTraits, Request
from autohorizon_ros.control.executor import Executor
from autohorizon_ros.control.plan import Plan
from autohorizon_ros.control.robot import Vector
from autohorizon_ros.control.states import State
from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.control.timeline import Trajectory
from autohorizon_ros.policy.local import Policy
from autohorizon_ros.settings.policy import PolicySettings
from autohorizon_ros.settings.station import StationSettings
from autohorizon_ros.station.follower import Follower, points_of
from autohorizon_ros.station.layout import JOINTS, PERIOD
from autohorizon_ros.station.robot import robot_of
from autohorizon_ros.station.simulation import Simulation
from autohorizon_ros.station.tasks import TIME_LIMIT, Task

START = 100.0  # s; a stamp of zero would mean "no stamp"


def traits_of(settings: PolicySettings, latency: float) -> PolicyTraits:
    assert settings.horizon and settings.rate and settings.relative  # noqa: PT018
    return PolicyTraits(settings.horizon, settings.rate, len(settings.relative), bool(settings.mixture), latency)


@dataclass
class Rollout:
    """Stands where the topics stand in a live run."""

    simulation: Simulation
    station: StationSettings
    policy: Policy
    strategy: Strategy
    latency: float  # s
    jitter: float  # s; each reply takes up to this much more or less
    plans: list[Plan] = field(default_factory=list)
    calls: int = 0

    def run(self, task: Task, seed: int) -> Tally:
        simulation = self.simulation
        simulation.reset(task, seed)
        self._now = START
        self._rng = np.random.default_rng([seed, 1])
        self._names = list(self.station.joints)
        self._columns = list(map(JOINTS.index, self._names))
        command = simulation.positions
        self._follower = Follower(self._names, command[self._columns])
        self._replies: list[tuple[float, int, Chunk]] = []
        executor = Executor(self.strategy, robot_of(self.station), self)
        executor.connect(traits_of(self.policy.settings, self.latency + self.jitter))
        for step in range(round(TIME_LIMIT / PERIOD) + 1):
            self._now = START + step * PERIOD
            executor.measure(self._now, self._now, JOINTS, simulation.positions.tolist())
            if step == 0:
                executor.start(START, task.prompt)
            executor.tick(self._now)
            if simulation.judge.success or executor.state is State.FAULT:
                break
            period_end = self._now + PERIOD
            while self._replies and self._replies[0][0] < period_end:
                self._now, request_id, chunk = self._replies.pop(0)
                executor.receive(self._now, request_id, chunk)
            command[self._columns] = self._follower.sample(period_end)
            simulation.step(command)
        arms = ~self.station.limits.grippers
        return tally(self.plans, arms, START, self._now, simulation.judge.success, self.calls, executor.cause)

    def now(self) -> float:
        return self._now

    def request(self, request: Request) -> None:
        self.calls += 1
        images = {key: self.simulation.picture(name) for key, name in (self.policy.settings.cameras or {}).items()}
        chunk = self.policy.answer(self.strategy, request, images, int(self._rng.integers(2**32)))
        due = self._now + max(self.latency + self.jitter * self._rng.uniform(-1, 1), 0.0)
        self._replies.append((due, request.id, chunk))

    def command(self, plan: Plan, trajectory: Trajectory) -> None:
        self.plans.append(plan)
        measured = self.simulation.positions[self._columns], self.simulation.velocities[self._columns]
        self._follower.accept(self._now, trajectory.start, self._names, points_of(trajectory), measured)

    def stream(self, positions: Vector) -> None:
        raise RuntimeError("the simulated controllers take trajectories")

    def warn(self, message: str) -> None:
        raise RuntimeError(f"no message is lost in virtual time, yet: {message}")
