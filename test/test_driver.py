"""The driver's logic in virtual time, and its use of the fake i2rt."""

import importlib
import time

import numpy as np
import pytest
from bench import station_of
from rig import STAND_INS, yam_station

from autohorizon_ros.control.states import State
from autohorizon_ros.errors import InputError
from autohorizon_ros.station.driver import PERIOD, Driver, Reading
from autohorizon_ros.station.follower import Point
from autohorizon_ros.station.layout import START_POSE

STATION = station_of(yam_station())
LEFT, RIGHT = STATION.controllers
FIRST = np.eye(7)[0]


class Arm:
    def __init__(self, pose):
        self.reading, self.problem = Reading(0.0, pose.copy(), 0 * pose), ""
        self.commands, self.answering, self.blocked = [], True, False

    def command(self, positions):
        self.commands.append(positions)
        if self.answering:
            self.reading = Reading(len(self.commands), self.reading.positions if self.blocked else positions, 0)


class World:
    def __init__(self, pose=START_POSE):
        self.time, self.beating = 50.0, True
        self.left, self.right = Arm(pose[:7]), Arm(pose[7:])
        self.driver = Driver(self.time, STATION, {"left": self.left, "right": self.right})
        self.run(0.05)

    def run(self, seconds):
        for _ in range(round(seconds / PERIOD)):
            self.time += PERIOD
            if self.beating:
                self.driver.heartbeat(self.time)
            self.driver.tick(self.time)
        return self

    def send(self, points, controller=LEFT, names=None):
        self.driver.accept(self.time, controller.topic, self.time, names or controller.joints, points)
        return self

    def swing(self, way=2):
        """Both first joints go 2 rad in 3 s, at up to 1 rad/s."""
        for controller, arm in ((LEFT, self.left), (RIGHT, self.right)):
            pose = arm.commands[-1]
            self.send([Point(0, pose, 0 * pose), Point(3, pose + way * FIRST, 0 * pose)], controller)
        return self


def assert_braked_within_limits(world, distance):
    before = world.right.commands[-1][0]
    world.run(3)
    commands = np.array(world.right.commands)[:, 0]
    assert 0 < commands[-1] - before < distance
    assert np.abs(np.diff(commands, 2)).max() / PERIOD**2 <= 10.01


def test_it_holds_from_the_start_and_follows_a_good_trajectory():
    world = World()
    np.testing.assert_array_equal(world.left.commands, np.tile(START_POSE[:7], (10, 1)))
    np.testing.assert_allclose(world.swing().run(3.1).left.commands[-1], START_POSE[:7] + 2 * FIRST)
    assert world.driver.latch is None


POSE, STILL = START_POSE[:7], np.zeros(7)


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ([Point(0, POSE), Point(1, POSE * [1, 1, np.nan, 1, 1, 1, 1])], "left_joint3 is not finite"),
        ([Point(0, POSE, STILL + np.nan), Point(1, POSE, STILL)], "is not finite"),
        ([Point(0, POSE + 2.5 * FIRST)], "left_joint1 would jump"),
        ([Point(0.1, POSE + 2.5 * FIRST)], "velocity limit"),
        ([Point(0, POSE), Point(5, POSE - 0.7 * np.eye(7)[1])], "left_joint2 would leave its range"),
        ([Point(0, POSE, 20 * FIRST), Point(1, POSE, STILL)], "velocity limit"),
        ([Point(0, POSE), Point(0.02, POSE + 0.02 * FIRST), Point(0.04, POSE)], "acceleration limit"),
        ([Point(60, POSE)], "over 10 s ahead"),
        ([Point(k / 1000, POSE) for k in range(1001)], "over 1000 points"),
        ([], "no points"),
        ([Point(0, POSE[:6])], "one value for each joint"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_trajectory_reaches_no_motor_and_latches(points, cause):
    world = World().send(points).run(0.5).swing().run(0.5)
    assert world.driver.latch is State.FAULT
    assert cause in world.driver.cause
    assert not np.ptp(world.left.commands, axis=0).any()
    assert not np.ptp(world.right.commands, axis=0).any()


def test_an_emergency_stop_brakes_from_the_next_tick():
    world = World().swing().run(1.5)
    world.driver.halt(world.time + 0.002, State.EMERGENCY_STOP, "pressed")
    with pytest.raises(InputError, match="still braking"):
        world.driver.reset(world.time)
    assert_braked_within_limits(world, 1 / 2 / 10 + 1 * 0.05 / 2 + 0.001)  # v²/2a, and half the jerk ramp
    world.driver.reset(world.time)
    assert world.swing(-2).run(1).driver.latch is None


def test_the_watchdog_brakes_when_the_executor_falls_silent():
    world = World().swing().run(1.5)
    world.beating = False
    assert_braked_within_limits(world, 0.34)
    assert "executor has been silent" in world.driver.cause
    world.driver.reset(world.time)
    assert "no executor is running" in world.swing().driver.cause


@pytest.mark.parametrize("failure", ["silent", "stopped", "nan"])
def test_one_dead_bus_stops_both_arms_for_good(failure):
    world = World().swing().run(1.5)
    world.left.answering = False
    if failure == "stopped":
        world.left.problem = "i2rt has stopped driving it"
    elif failure == "nan":
        world.left.reading = Reading(1e9, STILL + np.nan, STILL)
    assert_braked_within_limits(world, 0.2)
    assert "the left arm's" in world.driver.cause
    assert np.isfinite(world.left.commands).all()
    with pytest.raises(InputError, match="launch again"):
        world.driver.reset(world.time)


@pytest.mark.parametrize(("hiccup", "latch"), [(0.15, None), (1.0, State.FAULT)])
def test_a_driver_that_was_held_up_takes_no_large_step(hiccup, latch):
    world = World().swing().run(1.0)
    before = world.left.commands[-1][0]
    world.time += hiccup
    assert world.run(2).driver.latch is latch
    assert np.abs(np.diff(world.left.commands, axis=0)).max() <= 1.5 * 0.02 + 1e-9
    assert world.left.commands[-1][0] == pytest.approx(before if latch else POSE[0] + 2)


def test_a_blocked_arm_is_a_fault_and_is_not_pushed_on():
    world = World()
    world.left.blocked = True
    assert "blocked or pushed" in world.swing().run(5).driver.cause
    assert world.left.commands[-1][0] - POSE[0] == pytest.approx(0.15, abs=0.01)


def test_an_arm_with_a_wrong_zero_is_refused():
    with pytest.raises(InputError, match=r"left_gripper at 1\.950.*gripper_limits"):
        World(START_POSE + 0.95 * np.eye(14)[6])


@pytest.fixture
def open_arm(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(STAND_INS)
    monkeypatch.setenv("RIG", str(tmp_path))
    can = STATION.arms["left"].can.model_copy(update={"channel": f"can_{time.time_ns() % 10**10}"})
    return lambda: importlib.import_module("autohorizon_ros.station.yam").Yam(can), tmp_path / can.channel


def test_the_arm_neither_floats_nor_sweeps_its_gripper_and_has_one_driver(open_arm):
    start, files = open_arm
    pose = np.array([0, 0, 0, 0, 0, 0, 0.5])
    np.savetxt(files.with_suffix(".pose"), pose)
    arm = start()
    try:
        first = arm.reading.time
        while arm.reading.time < first + 0.1:
            time.sleep(0.01)
        np.testing.assert_array_equal(arm.reading.positions, pose)
        arm.command(command := pose - 9 * FIRST)
        assert command[0] == -9
        with pytest.raises(InputError, match="another driver holds"):
            start()
    finally:
        arm.close()


@pytest.mark.parametrize("failure", ["bus", "nan"])
def test_old_values_from_a_dead_library_are_not_taken_for_readings(open_arm, failure):
    start, files = open_arm
    arm = start()
    if failure == "bus":
        files.with_suffix(".dead").touch()
    else:
        arm.command(STILL + np.nan)
    deadline = time.monotonic() + 20
    while not arm.problem and time.monotonic() < deadline:
        time.sleep(0.01)
    last = arm.reading
    time.sleep(0.05)
    assert (arm.problem, arm.reading is last) == ("i2rt has stopped driving it", True)


def test_an_arm_that_does_not_answer_is_named_with_the_state_of_its_link(open_arm):
    start, files = open_arm
    files.with_suffix(".dead").touch()
    with pytest.raises(InputError, match=f"fail to communicate.*there is no interface {files.name}"):
        start()
