"""Workspace limits, checked against the closed-form kinematics that the teacher uses."""

import numpy as np
import pytest
from bench import Bench, official, station_of
from rig import yam_station

from autohorizon_ros.control.exchange import Chunk
from autohorizon_ros.control.faults import Fault
from autohorizon_ros.control.states import State
from autohorizon_ros.errors import InputError
from autohorizon_ros.station.layout import START_POSE
from autohorizon_ros.station.robot import robot_of
from autohorizon_ros.training.kinematics import joints_of, pose_of

DOWN = -np.pi / 2
TIP = 0.1445 - 0.132648  # m from the grasp point to the fingers' ends
POST = "camera_post: {min: [-0.25, -0.04, 0], max: [-0.15, 0.04, 1.0]}"


def station(box=POST, *changes):
    text = yam_station().replace(POST, box).replace("table: -0.01", "table: 0")
    for old, new in changes:
        text = text.replace(old, new)
    return station_of(text)


def reaching(left, right=(0.3, -0.305, 0.15)):
    """Both hands point down at these places."""
    return joints_of(np.array([[*left, DOWN, 0, 0, 1], [*right, DOWN, 0, 0, 1]])).ravel()


def check(settings, first, last):
    robot_of(settings).workspace(first)(np.array([first, last]))


def test_the_table_stops_the_fingertips_to_the_millimetre():
    above = reaching((0.3, 0.3, 0.1))
    check(station(), above, reaching((0.3, 0.3, TIP + 0.001)))
    with pytest.raises(Fault, match="finger of the left arm comes too near the table"):
        check(station(), above, reaching((0.3, 0.3, TIP - 0.001)))


def test_a_thin_box_between_two_clear_points_is_found():
    wall = station("wall: {min: [0.2, 0.3, 0], max: [0.5, 0.301, 0.12]}")
    check(wall, reaching((0.35, 0.45, 0.15)), reaching((0.35, 0.15, 0.15)))
    with pytest.raises(Fault, match="left arm comes too near the keep-out box 'wall'"):
        check(wall, reaching((0.35, 0.45, 0.1)), reaching((0.35, 0.15, 0.1)))


def test_the_arms_keep_their_clearance():
    apart, near = (reaching((0.3, y, 0.1), (0.3, -y, 0.1)) for y in (0.3, 0.1))
    check(station(), apart, near)
    with pytest.raises(Fault, match=r"right arm comes too near .* of the left arm"):
        check(station(POST, ("clearance: 0.01", "clearance: 0.15")), apart, near)
    with pytest.raises(Fault, match="of the left arm"):
        check(station(), apart, reaching((0.3, 0, 0.1), (0.3, 0, 0.1)))


def test_a_base_may_stand_anywhere():
    turned = ("base: [0, 0.305, 0]", "base: [1, 2, 0.5]"), ("yaw: 0\n    start: [-0.6", "yaw: 1.5708\n    start: [-0.6")
    settings = station("cup: {min: [0.94, 2.24, 0.5], max: [1.06, 2.36, 0.55]}", *turned)
    with pytest.raises(Fault, match="'cup'"):
        check(settings, reaching((0.3, 0.305, 0.15)), reaching((0.3, 0.305, 0.05)))


def test_an_arm_that_starts_too_near_may_leave_but_not_go_deeper():
    pressed = reaching((0.3, 0.3, 0.0))
    check(station(), pressed, reaching((0.3, 0.3, 0.1)))
    with pytest.raises(Fault, match="the table"):
        check(station(), pressed, reaching((0.3, 0.3, -0.005)))


@pytest.mark.parametrize("seed", range(20))
def test_a_policy_that_dives_at_the_table_is_stopped_above_it_whenever_the_brake_comes(seed):
    rng = np.random.default_rng(seed)
    goal = reaching((rng.uniform(0.2, 0.4), rng.uniform(0.15, 0.45), -0.08))

    def dive(request):
        return Chunk(
            request.state + np.outer((np.arange(50) / rng.uniform(10, 40)).clip(max=1), goal - request.state),
            official(50),
        )

    bench = Bench(policy=dive, station=station(), pose=reaching((0.3, 0.3, 0.15)))
    bench.run(rng.uniform(0.2, 1.5) if seed % 2 else 3).do("stop").run(1)
    assert seed % 2 or "too near the table" in bench.executor.cause
    for trajectory in bench.trajectories:  # each with its tail, as if the executor had died after it
        assert pose_of(trajectory.positions.reshape(-1, 2, 7))[..., 2].min() > 0.005


def test_a_blocked_ramp_is_refused_before_it_begins():
    bench = Bench(
        station=station("vase: {min: [0.25, 0.3, 0], max: [0.3, 0.32, 0.4]}"),
        real=True,
        pose=reaching((0.2, 0.55, 0.1)),
    )
    with pytest.raises(InputError, match=r"cannot ramp: .*'vase'"):
        bench.do("arm", "ramp")
    assert (bench.state, bench.trajectories) == (State.IDLE, [])


def test_parking_goes_through_the_start_pose_if_the_direct_way_is_blocked():
    pose = reaching((0.45, 0.305, 0.05))
    bench = Bench(station=station("shelf: {min: [0.35, 0.35, 0.2], max: [0.37, 0.4, 0.22]}"), real=True, pose=pose)
    bench.do("arm", "end").until(lambda: bench.state is not State.MOVING)
    assert bench.state is State.ENDED
    assert np.abs(np.array(bench.path) - START_POSE).max(axis=1).min() < 0.01
