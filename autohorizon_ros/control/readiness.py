"""What the executor knows of its surroundings, and whether that lets the arms move."""

from collections.abc import Iterator

from autohorizon_ros.control import checks
from autohorizon_ros.control.checks import Finding, Statistics
from autohorizon_ros.control.robot import Robot
from autohorizon_ros.control.sensors import JointStates


class Readiness:
    """The node keeps the attributes current."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.joints = JointStates(robot.limits.names)
        self.policy = Finding("policy", "the policy is not ready", "wait for it, or see its node's log")
        self.statistics: Statistics | None = None
        self.camera_problem = ""  # holds a run
        self.interlocks: dict[str, Finding] = {}  # a failure is a fault while the arms move
        self.prerequisites: dict[str, list[Finding]] = {}  # by source; a failure only prevents arming
        self.grippers_verified = False

    def for_moving(self, now: float) -> Iterator[Finding]:
        yield from self.interlocks.values()
        yield checks.joint_states(now, self.joints, self._robot.limits, self._robot.timing)

    def for_running(self, now: float) -> Iterator[Finding]:
        yield self.policy
        yield from self.for_moving(now)
        if self.camera_problem:
            yield Finding("cameras", self.camera_problem, "check the camera's cable, driver, topic and clock")

    def for_starting(self, now: float) -> Iterator[Finding]:
        yield from self.for_running(now)
        if self.statistics is not None:
            yield checks.familiar_pose(self.joints.positions, self.statistics, self._robot.limits)

    def for_arming(self, now: float) -> Iterator[Finding]:
        limits, timing = self._robot.limits, self._robot.timing
        yield from self.for_running(now)
        for findings in self.prerequisites.values():
            yield from findings
        if self.statistics is not None:
            yield checks.units(self.statistics, limits)
        if not self.joints.problem(now, timing.max_state_age):
            yield checks.state_rate(self.joints, timing)
            yield checks.clocks(self.joints, timing)
            if not self.grippers_verified:
                yield checks.grippers(self.joints.positions, self.statistics, limits)


def first_failure(findings: Iterator[Finding]) -> str:
    return next((f"{finding.text}; {finding.remedy}" for finding in findings if finding.remedy), "")
