import numpy as np
import pytest
from scipy.interpolate import BPoly

from autohorizon_ros.station.follower import Follower, Point, Rejected

MEASURED = np.array([0.5, 0.5]), np.zeros(2)
STILL = [0.0, 0.0]


@pytest.fixture
def follower():
    return Follower(["a", "b"], np.zeros(2))


@pytest.mark.parametrize("derivatives", [1, 2, 3], ids=["linear", "cubic", "quintic"])
def test_interpolation_follows_what_the_points_carry(follower, derivatives):
    values = np.random.default_rng(0).normal(size=(3, derivatives, 2))
    values[-1, 1:2] = 0
    times = np.array([0.0, 0.3, 1.0])
    follower.accept(10.0, 10.0, ["b", "a"], [Point(t, *v) for t, v in zip(times, values, strict=True)], MEASURED)
    expected = BPoly.from_derivatives(times, values)
    for time in np.linspace(0, 1.5, 31):
        np.testing.assert_allclose(follower.sample(10 + time), expected(min(time, 1))[::-1], atol=1e-9)


@pytest.mark.parametrize(("stamp", "expected"), [(0.0, 0.75), (10.0, 0.75), (10.5, 2 / 3), (9.0, 1.5)])
def test_a_future_point_is_approached_from_the_measured_state_and_a_past_one_is_not(follower, stamp, expected):
    follower.accept(10.0, stamp, ["a", "b"], [Point(1.0, [1, 1]), Point(2.0, [2, 2])], MEASURED)
    assert follower.sample(10.5)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("names", "stamp", "points", "reason"),
    [
        ("a", 0, [Point(1, [1])], "joints"),
        ("ac", 0, [Point(1, STILL)], "joints"),
        ("ab", 0, [], "no points"),
        ("ab", 0, [Point(1, STILL, [0, 1e-6])], "last velocity"),
        ("ab", 8, [Point(1, STILL)], "in the past"),
        ("ab", 0, [Point(1, STILL), Point(1, STILL)], "does not rise"),
        ("ab", 0, [Point(1, [])], "one value for each"),
        ("ab", 0, [Point(1, STILL, STILL, [0])], "one value for each"),
        ("ab", 0, [Point(1, STILL, effort=STILL)], "efforts"),
    ],
)
def test_a_rejected_trajectory_leaves_the_old_one_running(follower, names, stamp, points, reason):
    follower.accept(10.0, 10.0, ["a", "b"], [Point(0, STILL), Point(2, [2, 2])], MEASURED)
    with pytest.raises(Rejected, match=reason):
        follower.accept(10.0, stamp, list(names), points, MEASURED)
    assert follower.sample(11.0).tolist() == [1, 1]
