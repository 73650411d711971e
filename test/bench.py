"""The executor in virtual time, with an ideal arm behind the controller's rules and a policy that tests script."""

import dataclasses

import numpy as np
from ruamel.yaml import YAML

from autohorizon_ros.control.exchange import Chunk, PolicyTraits
from autohorizon_ros.control.executor import TICK, Executor
from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.horizon import Horizon
from autohorizon_ros.settings.station import SIMULATED_STATION, StationSettings
from autohorizon_ros.station.follower import Follower, points_of
from autohorizon_ros.station.layout import START_POSE
from autohorizon_ros.station.robot import robot_of

STATION = StationSettings.read(SIMULATED_STATION)
LIMITS = STATION.limits
START = 1000.0


def station_of(text):
    return StationSettings.parse(YAML(typ="base", pure=True).load(text), "station")


def official(steps, method="soft_pointer"):
    return Horizon(steps, method, official=True)


def ramp(request, speed=0.3, rows=50, steps=20):
    """Joint 0 goes on at `speed` rad/s, after the frozen rows if there are any."""
    frozen = request.previous[: request.delay]
    base = frozen[-1] if len(frozen) else request.state
    actions = np.tile(base, (rows - len(frozen), 1))
    actions[:, 0] += speed * np.arange(1, len(actions) + 1) / 30
    return Chunk(np.vstack([frozen, actions]), official(steps))


class Bench:
    """`policy(request)` gives a chunk, an error text, or None for no reply."""

    def __init__(
        self,
        strategy="autohorizon",
        policy=ramp,
        latency=0.1,
        rows=50,
        rate=30.0,
        pose=START_POSE,
        station=STATION,
        real=False,
        dry_run=False,
        **timing,
    ):
        """A `real` one starts disarmed. Any other is running."""
        self.policy, self.latency = policy, latency
        self.time, self.held_up = START, 0.0
        self.pose = pose.copy()
        self.follower = Follower(LIMITS.names, self.pose)
        self.measuring = self.following = True
        self.requests, self.plans, self.trajectories, self.warnings, self.replies = [], [], [], [], []
        self.asked_at, self.sent_at, self.path = [], [], []
        self.streamed, self.dry_run = [], dry_run
        self.timing = dataclasses.replace(station.timing, **timing)
        self.robot = dataclasses.replace(robot_of(station), timing=self.timing)
        self.executor = Executor(Strategy.parse(strategy), self.robot, self, needs_arming=real, dry_run=dry_run)
        self.executor.connect(PolicyTraits(rows, rate, 14, True, latency))
        if real:
            self.run(0.1)
        else:
            self.start()

    def do(self, *actions):
        for action in actions:
            arguments = {"start": [self.time, "go"], "emergency_stop": ["pressed"]}
            timed = action in ("arm", "ramp", "nudge", "resume", "end")
            getattr(self.executor, action)(*arguments.get(action, [self.time] * timed))
        return self

    @property
    def state(self):
        return self.executor.state

    def start(self, prompt="go"):
        self.executor.measure(self.time, self.time, LIMITS.names, self.pose)
        self.executor.start(self.time, prompt)

    def run(self, seconds):
        for _ in range(round(seconds / TICK)):
            self.time += TICK
            if self.following:
                self.pose = self.follower.sample(self.time)
            self.path.append(self.pose)
            if self.measuring:
                self.executor.measure(self.time, self.time, LIMITS.names, self.sense(self.pose))
            self.executor.tick(self.time)
            for reply in [reply for reply in self.replies if reply[0] <= self.time + 1e-9]:
                self.replies = [other for other in self.replies if other is not reply]
                self.executor.receive(self.time, *reply[1:])
        return self

    def sense(self, command):
        return command

    def until(self, condition):
        for _ in range(1000):
            if condition():
                return
            self.run(TICK)
        raise AssertionError(f"not within 10 s; the executor is {self.executor.state} {self.executor.cause}")

    def place(self, pose):
        """Move the arm by hand."""
        self.pose = pose
        self.follower = Follower(LIMITS.names, pose)

    def now(self):
        return self.time + self.held_up

    def request(self, request):
        self.requests.append(request)
        self.asked_at.append(self.time)
        if (reply := self.policy(request)) is not None:
            self.replies.append((self.time + self.latency, request.id, reply))

    def command(self, plan, trajectory):
        self.plans = [*(other for other in self.plans if other.start != plan.start), plan]
        self.trajectories.append(trajectory)
        self.sent_at.append(self.time)
        if not self.dry_run:
            measured = self.pose, 0 * self.pose
            self.follower.accept(self.time, trajectory.start, LIMITS.names, points_of(trajectory), measured)

    def stream(self, positions):
        self.streamed.append(positions)

    def warn(self, message):
        self.warnings.append(message)
