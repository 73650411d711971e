"""The executor with strategies that wait, and its faults, in virtual time."""

import dataclasses

import numpy as np
import pytest
from bench import START, Bench, official, ramp

from autohorizon_ros.control.exchange import PolicyTraits
from autohorizon_ros.control.states import State
from autohorizon_ros.errors import InputError
from autohorizon_ros.horizon import Horizon
from autohorizon_ros.station.layout import START_POSE


def altered(**changes):
    return lambda request: dataclasses.replace(ramp(request), **changes)


def with_value(row, value):
    def policy(request):
        chunk = ramp(request)
        chunk.actions[row, 1] = value
        return chunk

    return policy


def assert_braked(bench, within):
    """The arm was moving, and is at rest `within` seconds."""
    assert np.abs(bench.path[-1] - bench.path[-2]).max() > 1e-3
    rest = bench.run(within).pose
    np.testing.assert_array_equal(bench.run(2).pose, rest)


@pytest.mark.parametrize(("strategy", "rows"), [("autohorizon", 17), ("fixed:steps=9", 9), ("fixed:steps=1", 1)])
@pytest.mark.parametrize("speed", [0.1, 1.8])
def test_runs_exactly_the_prefix_and_only_then_asks(strategy, rows, speed):
    bench = Bench(strategy, lambda request: ramp(request, speed, steps=17))
    bench.until(lambda: len(bench.requests) == 2)
    last_row = START_POSE[0] + speed * rows / 30
    assert np.max(bench.path, axis=0)[0] <= last_row + 1e-8
    assert bench.requests[1].state[0] == pytest.approx(last_row, abs=1e-9)
    assert bench.requests[1].not_before == bench.asked_at[1], "frames from before the stop will not do"
    assert not len(bench.requests[1].previous)
    assert bench.asked_at[1] < START + rows / 30 + 0.75


@pytest.mark.parametrize(("rate", "scale"), [(30.0, 1.0), (30.0, 0.25), (15.0, 1.0), (50.0, 0.5)])
def test_rows_run_at_the_policys_rate_times_the_scale(rate, scale):
    bench = Bench("fixed:steps=50", rate=rate, speed_scale=scale).run(0.2 + 25 / rate / scale)
    speed = (bench.path[-1][0] - bench.path[-2][0]) / 0.01
    assert speed == pytest.approx(0.3 / 30 * rate * scale, rel=0.01)


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (altered(horizon=None), "has no horizon"),
        (altered(horizon=official(0)), "horizon of 0 is out of range"),
        (altered(horizon=official(51)), "horizon of 51 is out of range"),
        (altered(horizon=official(9, "consensus")), "comes from 'consensus'"),
        (altered(horizon=Horizon(9, "soft_pointer")), "official constants"),
        (altered(actions=np.zeros((50, 7))), "shape (50, 7)"),
        (altered(actions=np.zeros((20, 14))), "shape (20, 14)"),
        (with_value(49, np.nan), "row 49 of the chunk is not finite: left_joint2"),
        (with_value(3, np.inf), "not finite"),
        (with_value(0, 2.0), "first row is 1.417 from the command on left_joint2"),
        (with_value(10, -0.5), "left_joint2 at -0.500, far outside"),
        (lambda request: "out of memory", "the policy failed: out of memory"),
    ],
)
def test_a_bad_chunk_is_a_fault_and_moves_nothing(policy, cause):
    bench = Bench(policy=policy).run(3)
    assert bench.executor.state is State.FAULT
    assert cause in bench.executor.cause
    assert len(bench.requests) == 1
    np.testing.assert_allclose(bench.path, np.tile(START_POSE, (300, 1)), atol=1e-12)
    with pytest.raises(InputError, match="cannot start"):
        bench.start()


def test_a_small_excursion_is_clipped():
    pose = START_POSE.copy()
    pose[1] = -0.002  # as measured at home
    bench = Bench(policy=with_value(slice(None), -0.1), pose=pose).run(2)
    assert bench.executor.state is State.RUNNING
    assert np.min(bench.path, axis=0)[1] >= -0.002 - 1e-9
    assert bench.pose[1] == pytest.approx(0, abs=1e-9)


def test_joint_states_that_stop_brake_the_arms_for_good():
    bench = Bench("fixed:steps=50").run(0.4)
    bench.measuring = False
    assert_braked(bench, 0.5)
    bench.measuring = True
    assert bench.run(1).executor.state is State.FAULT
    assert "joint state of left_joint1 is stale" in bench.executor.cause
    bench.executor.reset()
    assert bench.run(1).executor.state is State.IDLE
    assert len(bench.requests) == 1


def test_a_joint_state_that_is_not_finite_is_a_fault():
    bench = Bench("fixed:steps=50").run(0.4)
    bench.executor.measure(bench.time, bench.time + 0.001, ["right_joint3"], [np.nan])
    bench.executor.tick(bench.time)
    assert "right_joint3 is not finite" in bench.executor.cause
    assert_braked(bench, 0.25)


def test_a_stale_camera_holds_until_it_is_back():
    bench = Bench("fixed:steps=50").run(0.4)
    bench.executor.readiness.camera_problem = "camera top is stale"
    assert_braked(bench, 0.25)
    assert (bench.executor.state, bench.executor.cause) == (State.HOLDING, "camera top is stale")
    held = bench.pose
    bench.executor.readiness.camera_problem = ""
    assert bench.run(0.5).pose[0] > held[0] + 0.01
    np.testing.assert_array_equal(bench.requests[1].state, held)


def test_a_lost_request_is_repeated():
    bench = Bench(policy=lambda request: None if request.id == 1 else ramp(request)).run(2)
    assert bench.plans[0].request_id == 2
    assert "no answer to request 1" in bench.warnings[0]


def test_a_late_policy_never_moves_the_arms():
    bench = Bench()
    bench.latency = 1.5
    bench.run(8)
    assert "the policy is late" in bench.executor.cause
    assert len(bench.requests) == 3
    assert not any(len(plan.rows) for plan in bench.plans)


def test_a_repeated_or_foreign_chunk_is_refused():
    bench = Bench().run(0.3)
    for request_id in (1, 7):
        bench.executor.receive(bench.time, request_id, ramp(bench.requests[0]))
    assert len(bench.plans) == 1
    assert [warning.split(":")[0] for warning in bench.warnings] == ["refused chunk 1", "refused chunk 7"]


@pytest.mark.parametrize("strategy", ["autohorizon", "rtc"])
def test_a_new_run_starts_from_the_measured_pose_and_drops_the_old_reply(strategy):
    bench = Bench(strategy).run(0.3)
    bench.latency = 0.7
    bench.until(lambda: len(bench.requests) == 2)
    bench.executor.stop()
    assert bench.run(0.45).executor.state is State.IDLE
    moved = bench.pose + np.eye(14)[1] * 0.5
    bench.place(moved)
    bench.time += 0.01
    bench.start("another prompt")
    since = len(bench.path)
    bench.run(1.2)
    assert 2 not in [plan.request_id for plan in bench.plans]
    assert bench.requests[2].prompt == "another prompt"
    assert not len(bench.requests[2].previous)
    np.testing.assert_allclose(np.array(bench.path[since:])[:, 1], moved[1], atol=1e-9)
    assert bench.pose[0] > moved[0] + 0.05


def test_a_controller_that_ignores_us_is_a_fault():
    bench = Bench("fixed:steps=50", lambda request: ramp(request, 1.0))
    bench.following = False
    assert "the controller does not follow" in bench.run(1.2).executor.cause


def test_a_policy_that_restarts_is_a_fault():
    bench = Bench("fixed:steps=50").run(0.4)
    bench.executor.connect(PolicyTraits(50, 30.0, 14, False, 0.1))
    assert_braked(bench, 0.25)
    assert bench.executor.state is State.FAULT


def test_a_policy_for_another_robot_is_refused():
    with pytest.raises(InputError, match="moves 7 joints, but the station has 14"):
        Bench().executor.connect(PolicyTraits(50, 30.0, 7, False, 0.1))


def test_joint_states_in_degrees_are_refused_before_anything_is_sent():
    with pytest.raises(InputError, match=r"cannot start.*left_joint1 at -34\.916, far outside"):
        Bench(pose=np.degrees(START_POSE))


@pytest.mark.parametrize("scale", [1.0, 0.05])
def test_no_message_lets_the_arms_run_far_without_the_executor(scale):
    bench = Bench("fixed:steps=50", lambda request: ramp(request, 1.0), speed_scale=scale).run(3)
    for sent, trajectory in zip(bench.sent_at, bench.trajectories, strict=True):
        assert trajectory.start + trajectory.period * len(trajectory.positions) < sent + 0.9
    assert bench.pose[0] > START_POSE[0] + 1.6 * scale


def test_a_chunk_that_is_planned_too_late_is_not_sent():
    bench = Bench().run(0.05)
    bench.held_up = 0.1
    bench.run(0.1)
    assert not any(len(plan.rows) for plan in bench.plans)
    assert "held up" in bench.warnings[0]
    bench.held_up = 0.0
    assert bench.run(1).pose[0] > START_POSE[0] + 0.05


def test_an_executor_that_was_frozen_goes_on_from_where_the_arms_stopped():
    bench = Bench("fixed:steps=50", lambda request: ramp(request, 1.0)).run(0.4)
    bench.time += 2
    stopped = bench.follower.sample(bench.time)
    assert stopped[0] < bench.plans[0].rows[-1, 0] - 0.5
    since = len(bench.path)
    bench.run(1)
    np.testing.assert_array_equal(bench.requests[1].state, stopped)
    assert 0 < np.abs(np.diff([stopped, *bench.path[since:]], axis=0)).max() < 0.02
