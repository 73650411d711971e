"""The executor's state machine on a real robot, in virtual time."""

import numpy as np
import pytest
from bench import LIMITS, Bench, official, ramp, station_of
from rig import yam_station

from autohorizon_ros.control.checks import Finding, Statistics
from autohorizon_ros.control.exchange import Chunk
from autohorizon_ros.control.states import State
from autohorizon_ros.errors import InputError
from autohorizon_ros.station.layout import START_POSE

YAM = station_of(yam_station())
HOME = np.tile([0, 0, 0, 0, 0, 0, 1.0], 2)
TRAINED = Statistics(np.tile([-1, 0.3, 0.3, -1.3, -0.5, -1, 0], 2), np.tile([1, 2, 2, 0.5, 0.5, 1, 1.0], 2))
STARTERS = ["start", "resume", "ramp", "nudge"]


def real(strategy="rtc", station=YAM, **options):
    return Bench(strategy, station=station, real=True, **options)


def running(**options):
    return real(**options).do("arm", "start").run(0.6)


def with_joint(pose, index, value):
    return np.where(np.arange(14) == index, value, pose)


def closing(request):
    chunk = ramp(request)
    chunk.actions[:, 6] = 0.0
    return chunk


class Gripping(Bench):
    """The left gripper meets an object at 0.4, and the second joint hangs 0.02 below its command."""

    def sense(self, command):
        return with_joint(command, 6, max(command[6], 0.4)) - 0.02 * np.eye(14)[1]


@pytest.mark.parametrize("action", STARTERS)
def test_nothing_moves_before_arming(action):
    bench = real().run(1)
    with pytest.raises(InputError, match=f"cannot {action}: the executor's state is disarmed"):
        bench.do(action)
    bench.do("arm", "disarm", "stop", "pause", "emergency_stop", "reset").run(1)
    assert (bench.state, bench.trajectories, bench.requests) == (State.DISARMED, [], [])


@pytest.mark.parametrize("halt", ["emergency_stop", "fault"])
def test_a_fault_latches_until_a_reset_and_then_needs_arming(halt):
    bench = running()
    getattr(bench.executor, halt)("why")
    rest = bench.run(0.3).pose
    for action in ["arm", *STARTERS, "end"]:
        with pytest.raises(InputError, match="why"):
            bench.do(action)
    assert bench.do("stop", "pause", "disarm").run(1).state == halt
    assert bench.do("reset").run(1).state is State.DISARMED
    np.testing.assert_array_equal(bench.pose, rest)
    assert bench.do("arm", "start").run(1).pose[0] > rest[0] + 0.1


def test_an_emergency_stop_begins_within_the_margin_and_one_point():
    for seconds in (0.60, 0.61, 0.62, 0.63):
        bench = real(policy=lambda request: ramp(request, 1.0)).do("arm", "start").run(seconds)
        planned, pressed = bench.follower.sample, bench.time
        onset = pressed + bench.timing.margin + bench.timing.period + 0.002
        unbraked = planned(onset)[0]
        assert bench.do("emergency_stop").follower.sample(onset)[0] < unbraked


def test_after_a_pause_motion_starts_from_where_a_hand_left_the_arm_and_the_old_reply_is_dropped():
    bench = running()
    bench.latency = 1.0
    bench.until(lambda: len(bench.requests) == 2)
    with pytest.raises(InputError, match="still braking"):
        bench.do("pause", "resume")
    moved = bench.run(0.5).pose + 0.5 * np.eye(14)[2]
    bench.place(moved)
    bench.latency, since = 0.1, len(bench.run(0.01).path)
    bench.do("resume").run(1.5)
    assert 2 not in [plan.request_id for plan in bench.plans]
    np.testing.assert_allclose(np.array(bench.path[since:])[:, 2], moved[2], atol=1e-9)
    assert bench.pose[0] > moved[0] + 0.1


def test_a_stop_sends_nothing_to_arms_that_rest():
    bench = running().do("pause").run(1)
    sent = len(bench.trajectories)
    bench.do("emergency_stop").run(1)
    assert len(bench.trajectories) == sent


@pytest.mark.parametrize(
    "actions", [["pause", "resume"], ["stop", "start"], ["emergency_stop", "reset", "arm", "start"]]
)
def test_starting_again_neither_loosens_a_grip_nor_lets_the_arm_sag(actions):
    def policy(request):
        chunk = closing(request)
        chunk.actions[:, 1] = START_POSE[1]
        return chunk

    bench = Gripping("fixed", policy, station=YAM, real=True).do("arm", "start").run(1.5)
    since = len(bench.path)
    for action in actions:
        bench.do(action).run(0.6)
    np.testing.assert_allclose(np.array(bench.path[since:])[:, [1, 6]] - [START_POSE[1], 0], 0, atol=1e-3)


@pytest.mark.parametrize(("scale", "speed"), [(1.0, 0.375), (0.1, 0.15)])
def test_the_ramp_is_slow_and_straight(scale, speed):
    bench = real(pose=HOME, speed_scale=scale).do("arm", "ramp")
    bench.until(lambda: bench.state is State.IDLE)
    path = np.array(bench.path)
    np.testing.assert_allclose(path[-1], START_POSE, atol=1e-9)
    assert np.abs(np.diff(path, axis=0)).max() / 0.01 == pytest.approx(speed, rel=0.1)
    np.testing.assert_allclose(path, HOME + np.outer(path[:, 3] / START_POSE[3], START_POSE - HOME), atol=0.005)


def test_the_speed_scale_stretches_the_gripper_with_the_arm():
    def policy(request):
        return Chunk(request.state + np.outer(np.arange(50) / 100, np.eye(14)[0] - np.eye(14)[6]), official(50))

    change = real("autohorizon", policy=policy, speed_scale=0.2).do("arm", "start").run(4).pose - START_POSE
    assert change[0] == pytest.approx(-change[6], abs=1e-3) == pytest.approx(0.22, abs=0.02)


def test_the_end_parks_without_policy_or_cameras_and_keeps_the_grip():
    bench = Gripping("fixed", closing, station=YAM, real=True).do("arm", "start").run(1.5).do("stop").run(0.6)
    bench.executor.readiness.camera_problem = "gone"
    bench.do("end").until(lambda: bench.state is State.ENDED)
    np.testing.assert_allclose(bench.pose, with_joint(HOME, 6, 0), atol=1e-3)


def test_a_disarmed_executor_ends_without_moving():
    bench = real().do("end").run(1)
    assert (bench.state, bench.trajectories) == (State.ENDED, [])


def test_a_dry_run_plans_every_chunk_from_the_measured_pose():
    bench = real(policy=lambda request: ramp(request, 1.0), dry_run=True).do("arm", "start").run(6)
    assert bench.state is State.RUNNING, bench.executor.cause
    assert len(bench.plans) > 3
    assert all(plan.rows[0, 0] == pytest.approx(START_POSE[0] + 1 / 30) for plan in bench.plans)


def test_a_failed_interlock_stops_a_ramp_too():
    bench = real(pose=HOME).do("arm", "ramp").run(0.5)
    bench.executor.readiness.interlocks["publishers"] = Finding("publishers", "a rival", "end it")
    assert (bench.run(2).state, bench.executor.cause) == (State.FAULT, "a rival")
    assert np.abs(bench.pose - HOME).max() < 0.25


def test_when_the_clock_jumps_back_the_arms_brake_on_the_new_time():
    bench = running()
    before = bench.pose
    bench.time -= 100
    bench.executor.tick(bench.time)
    bench.run(1)
    assert "the clock jumped 100.000 s back" in bench.executor.cause
    assert 0 < bench.pose[0] - before[0] < 0.05
    assert bench.follower.end < bench.time, "nothing is left to run once the old time comes round"
    assert bench.do("reset").run(0.5).do("arm", "start").run(1).state is State.RUNNING


@pytest.mark.parametrize(
    ("pose", "statistics", "message"),
    [
        (with_joint(START_POSE, 6, 0.0475), TRAINED, "left_gripper reads 0.0475"),
        (with_joint(START_POSE, 13, -0.0475), TRAINED, "right_gripper reads -0.0475"),
        (with_joint(START_POSE, 6, 0), TRAINED, "left_gripper reads 0.0000"),
        (with_joint(START_POSE, 6, 0.0475), None, "left_gripper reads 0.0475"),
        (START_POSE, Statistics(TRAINED.low, with_joint(TRAINED.high, 6, 0.0475)), "takes 0.05 for open"),
        (with_joint(START_POSE, 2, 48.0), TRAINED, "left_joint3 at 48.000"),
        (START_POSE, Statistics(*np.degrees(TRAINED)), "training data has left_joint1 at -57.296"),
    ],
    ids=[
        "metres",
        "negative metres",
        "reversed",
        "no statistics",
        "trained in metres",
        "degrees",
        "trained in degrees",
    ],
)
def test_wrong_units_are_caught_at_arming(pose, statistics, message):
    bench = real(pose=pose)
    bench.executor.readiness.statistics = statistics
    with pytest.raises(InputError, match=f"cannot arm: .*{message}.*`scale`"):
        bench.do("arm")


def test_a_pose_far_from_the_training_data_may_be_armed_and_ramped_but_not_started():
    bench = real(pose=with_joint(START_POSE, 0, 2.3))
    bench.executor.readiness.statistics = TRAINED
    with pytest.raises(InputError, match=r"left_joint1 is at 2\.30.*ramp"):
        bench.do("arm", "start")
    bench.do("ramp").until(lambda: bench.state is State.IDLE)
    assert bench.do("start").state is State.RUNNING


@pytest.mark.parametrize(
    ("offset", "period", "message"),
    [
        (-0.2, 0.01, "200 ms behind.*chrony"),
        (0.2, 0.01, "0.20 s ahead"),
        (0.03, 0.01, "30 ms ahead"),
        (0.0, 0.1, "10 Hz.*16 Hz or more"),
    ],
)
def test_a_wrong_clock_or_a_low_rate_prevents_arming(offset, period, message):
    bench = real()
    for now in bench.time + 1 + period * np.arange(40):
        bench.executor.measure(now, now + offset, LIMITS.names, bench.pose)
    with pytest.raises(InputError, match=message):
        bench.executor.arm(now)


STREAMED = station_of(yam_station().replace("/joint_trajectory\n", "/commands\n    interface: array\n"))


def test_a_stream_is_the_trajectory_tick_by_tick_and_ends_at_rest():
    bench = real(station=STREAMED).do("arm", "start")
    since = len(bench.path)
    bench.run(2).do("stop").run(2)
    assert 200 < len(bench.streamed) < 250
    np.testing.assert_allclose(bench.streamed, bench.path[since:][: len(bench.streamed)], atol=1e-9)


@pytest.mark.parametrize(("hiccup", "state"), [(0.1, State.RUNNING), (0.4, State.FAULT)])
def test_a_stream_that_was_held_up_never_jumps(hiccup, state):
    bench = running(station=STREAMED, policy=lambda request: ramp(request, 1.0))
    last = bench.streamed[-1][0]
    bench.time += hiccup
    assert bench.run(0.6).state is state
    assert np.abs(np.diff(bench.streamed, axis=0)[:, 0]).max() <= 1.5 * 0.02 + 1e-9
    assert bench.streamed[-1][0] == pytest.approx(last if state is State.FAULT else bench.pose[0])
