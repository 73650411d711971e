"""Whatever the policy sends, and whenever, what the controller samples stays within the limits."""

import os

import numpy as np
import pytest
from bench import LIMITS, Bench, official, ramp
from scipy.interpolate import CubicHermiteSpline

from autohorizon_ros.control.exchange import Chunk
from autohorizon_ros.control.faults import Fault
from autohorizon_ros.control.limiter import Limiter
from autohorizon_ros.control.timeline import Timeline
from autohorizon_ros.station.follower import Follower, points_of
from autohorizon_ros.station.layout import START_POSE
from autohorizon_ros.station.validation import check_trajectory

SEEDS = int(os.environ.get("AUTOHORIZON_SEEDS", "60"))
STRATEGIES = [
    "autohorizon",
    "fixed:steps=3",
    "async",
    "ensemble",
    "rtc",
    "autohorizon_rtc",
    "autohorizon_rtc:short=hold",
]


def wild_run(seed):
    rng = np.random.default_rng(seed)

    def policy(request):
        bench.latency = rng.choice([0.0, 0.05, 0.2, 0.9], p=[0.3, 0.3, 0.35, 0.05])
        steps = rng.normal(rng.normal(0, 0.04, 14), rng.choice([0.001, 0.02, 0.08]), (50, 14))
        rows = (request.state + rng.uniform(-0.1, 0.1, 14) + steps.cumsum(0) * rng.choice([0.1, 1])).clip(
            LIMITS.lower - 0.1, LIMITS.upper + 0.1
        )
        if rng.random() < 0.02:
            return rng.choice([Chunk(rows[:20], official(9)), Chunk(rows + 3, official(9)), Chunk(rows), "broken"])
        if rng.random() < 0.1:  # an answer to some other request, earlier or still to come
            bench.replies.append((bench.time + rng.uniform(0, 1), request.id + rng.choice([-1, 0, 1]), ramp(request)))
        if rng.random() < 0.03:
            rows[rng.integers(50), rng.integers(14)] = rng.choice([np.nan, np.inf, 1e30])
        return None if rng.random() < 0.05 else Chunk(rows, official(int(rng.integers(1, 51))))

    bench = Bench(
        rng.choice(STRATEGIES),
        policy,
        rate=rng.choice([10.0, 30.0, 50.0]),
        pose=np.where(rng.random(14) < 0.3, LIMITS.lower, rng.uniform(LIMITS.lower, LIMITS.upper)),
        period=rng.choice([0.01, 0.02, 0.033]),
        speed_scale=rng.choice([0.3, 1.0]),
    )
    for _ in range(rng.integers(1, 4)):
        bench.run(rng.uniform(0.3, 1.5))
        bench.time += rng.choice([0, 0.04, 0.5], p=[0.8, 0.1, 0.1])  # the process is held up
        if rng.random() < 0.4:
            bench.run(0.01).do(rng.choice(["pause", "stop", "emergency_stop"])).run(0.6).do("reset").run(0.02)
            bench.do("resume" if bench.state == "paused" else "start")
    bench.run(0.01).do("stop")
    return bench


def spline(trajectory):
    times = trajectory.start + trajectory.period * np.arange(len(trajectory.positions))
    return CubicHermiteSpline(times, trajectory.positions, trajectory.velocities)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_trajectory_breaks_a_limit_or_jumps(seed):
    bench = wild_run(seed)  # its follower raises on any message that the controller would reject
    assert "would break" not in bench.executor.cause
    assert not len(bench.plans[-1].rows), "the stop was sent"
    previous = None
    for sent, trajectory in zip(bench.sent_at, bench.trajectories, strict=True):
        curve = spline(trajectory)
        times = np.arange(curve.x[0], curve.x[-1], 0.001)
        assert (curve(times) >= LIMITS.lower - 1e-6).all()
        assert (curve(times) <= LIMITS.upper + 1e-6).all()
        for order, limit in enumerate([LIMITS.velocity, LIMITS.acceleration, LIMITS.jerk], start=1):
            assert (np.abs(curve(times, order)) <= limit * 1.0001).all()
        np.testing.assert_allclose(curve(curve.x, 2), trajectory.accelerations, atol=1e-4)
        assert not trajectory.velocities[-1].any()
        assert not trajectory.accelerations[-1].any()
        follower = Follower(LIMITS.names, curve(sent))
        follower.accept(sent, trajectory.start, LIMITS.names, points_of(trajectory), None)
        check_trajectory(follower, sent, LIMITS, curve(sent), curve(sent))  # our driver would not refuse it either
        if previous is not None:  # however early or late in the margin it arrives
            committed = np.linspace(sent - 0.1, sent + bench.timing.margin, 20)
            np.testing.assert_allclose(curve(committed), previous(committed.clip(max=previous.x[-1])), atol=1e-8)
        previous = curve


@pytest.mark.parametrize(
    ("step", "limit"), [(0.01, "jerk|acceleration"), (0.5, "velocity"), (9, "position"), (np.nan, "position")]
)
def test_the_timeline_refuses_what_bypassed_the_limiter(step, limit):
    timeline = Timeline(START_POSE, Bench().robot, lambda: 0.0)
    states = np.zeros((3, 3, 14))
    states[:, 0] = START_POSE
    states[:, 0, 1] += step
    with pytest.raises(Fault, match=f"({limit}) limit of left_joint2"):
        timeline.replace(0.0, 4, states)
    np.testing.assert_array_equal(timeline.position(1.0), START_POSE)


def test_rows_within_the_limits_are_followed_closely():
    wave = START_POSE.copy()[None].repeat(50, axis=0)
    wave[:, 0] += 0.3 * (1 - np.cos(np.arange(50) / 30 * 4))  # up to 1.2 rad/s and 4.8 rad/s²
    bench = Bench("fixed:steps=50", lambda request: Chunk(wave)).run(1.5)
    assert bench.plans[0].deviation.max() < 0.01


def test_the_braking_span_is_what_braking_really_covers():
    limiter, rng = Limiter(LIMITS, 0.0005), np.random.default_rng(0)
    for scale in (0.05, 0.3, 1.0) * 5:
        state = rng.uniform(-1, 1, (3, 14)) * [np.ones(14), scale * LIMITS.velocity, LIMITS.acceleration]
        path = np.vstack([state[0], limiter.brake(state)[:, 0]])
        lowest, highest = limiter._braking_span(state)
        np.testing.assert_allclose(np.minimum(lowest, state[0]), path.min(axis=0), atol=1e-6)
        np.testing.assert_allclose(np.maximum(highest, state[0]), path.max(axis=0), atol=1e-6)
