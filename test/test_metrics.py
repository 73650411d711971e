import numpy as np
import pytest

from autohorizon_ros.analysis.metrics import estimate, paired_difference
from autohorizon_ros.analysis.tally import Tally, tally
from autohorizon_ros.control.plan import Plan


def plan(start, rows, clock, selected=0, deviation=0.0):
    """Ten rows a second, one a tick. The gripper jumps about, and must not count."""
    table = np.array([rows, np.arange(len(rows)) % 2], float).T
    return Plan(1, start, 0.1, 10.0, table, selected, False, np.array(clock, float), np.full(len(clock), deviation))


def test_a_worked_episode():
    plans = [
        plan(0.0, [0, 1, 2, 3], [-1, 0, 1, 2, 2.5, 3], selected=4),  # lead-in, 2 ticks run, 2 slowed, 3 at rest
        plan(0.8, [6, 7, 8, 9, 10, 11], [0, 1, 2, 3, 4, 5], selected=3, deviation=0.02),  # cut off after 4 ticks
        plan(1.2, [], [0, 0, 0]),  # brakes for 2 ticks, then 1 at rest
    ]
    result = tally(plans, [True, False], 0.0, 1.5, True, 3, "")
    assert (result.ticks, result.held_ticks, result.braking_ticks, result.limited_ticks) == (14, 8, 4, 4)
    assert (result.selected, result.executed, result.overrun_rows) == ([4, 3], [4, 4], 1)
    assert (result.seam_accels, result.chunk_accels) == ([200.0], [0.0, 0.0])
    assert estimate("hold_fraction", [result])[0] == 8 / 14
    assert estimate("calls_per_second", [result])[0] == 2


def test_an_episode_without_motion_has_no_hold_fraction():
    assert estimate("hold_fraction", [tally([], [], 0.0, 1.0, False, 1, "late")]) == (None, None)
    assert estimate("seam_accel", [Tally(False, 1.0, 1)]) == (None, None)


def test_failed_episodes_count_against_the_rate_per_minute():
    episodes = [Tally(True, 5.0, 1)] * 8 + [Tally(False, 20.0, 1)] * 2
    assert estimate("successes_per_minute", episodes)[0] == pytest.approx(6)
    assert estimate("success_rate", episodes) == (0.8, pytest.approx((0.4902, 0.9433), abs=1e-4))


def test_quantiles_pool_the_seams_of_all_episodes():
    episodes = [Tally(True, 1.0, 1, seam_accels=[1.0]), Tally(True, 1.0, 1, seam_accels=list(np.arange(2.0, 101)))]
    assert (estimate("seam_accel", episodes)[0], estimate("seam_accel_p99", episodes)[0]) == (50, 99)


def test_pairing_cancels_what_the_seeds_share():
    calls = np.random.default_rng(0).integers(1, 100, 30)
    base, more = ([Tally(True, 1.0, int(count) + extra) for count in calls] for extra in (0, 2))
    assert paired_difference("calls_per_second", more, base) == (pytest.approx(2), pytest.approx((2, 2)))
    assert np.ptp(estimate("calls_per_second", more)[1]) > 10
