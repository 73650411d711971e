"""The strategies that ask ahead, in virtual time."""

import itertools

import numpy as np
import pytest
from bench import LIMITS, START, Bench, ramp

from autohorizon_ros.analysis.tally import tally
from autohorizon_ros.control.ensemble import TemporalEnsemble
from autohorizon_ros.control.states import State
from autohorizon_ros.errors import InputError


def counts(bench):
    assert bench.executor.state is State.RUNNING, bench.executor.cause
    return tally(bench.plans, ~LIMITS.grippers, START, bench.time, False, len(bench.requests), "")


def trusting(steps):
    return lambda request: ramp(request, steps=steps)


@pytest.mark.parametrize("strategy", ["async", "ensemble", "rtc", "paint", "autohorizon_rtc"])
@pytest.mark.parametrize("latency", [0.0, 0.117, 0.2, 0.3])
def test_motion_never_stalls(strategy, latency):
    result = counts(Bench(strategy, latency=latency).run(5))
    assert result.ticks > 200
    assert result.held_ticks == 0


def test_waiting_stalls_for_at_least_the_latency():
    result = counts(Bench("autohorizon", latency=0.2).run(5))
    assert result.held_ticks / result.ticks > 0.2 / (0.2 + 20 / 30)


def test_the_delay_at_200_ms_is_nine_or_ten_rows():
    assert {request.delay for request in Bench("rtc", latency=0.2).run(5).requests[1:]} <= {9, 10}


def test_a_slow_first_reply_skips_no_row():
    bench = Bench("rtc")
    bench.latency = 0.7
    assert bench.run(0.8).plans[0].clock[0] == 0


def test_a_plan_that_runs_out_brakes_and_goes_on_from_the_rows_really_run():
    bench = Bench("rtc:s_min=40", latency=0.1).run(0.5)
    bench.latency = 1.1
    bench.until(lambda: len(bench.plans) == 2)
    assert bench.path[-1][0] == bench.path[-2][0] == pytest.approx(bench.plans[0].rows[-1, 0])
    assert bench.plans[1].clock[0] == len(bench.requests[1].previous) - 1
    bench.latency = 0.1
    assert counts(bench.run(3)).held_ticks > 0
    assert np.diff(np.array(bench.path)[:, 0]).min() > -1e-4, "it never backs up"


def test_a_plan_that_ran_out_before_the_request_starts_again_at_row_zero():
    bench = Bench("rtc", lambda request: None if request.id == 2 else ramp(request)).run(2.6)
    assert bench.plans[1].request_id == 3
    assert bench.plans[1].clock[0] == 0


def test_frozen_rows_are_the_limited_commands_and_soft_rows_the_policys():
    bench = Bench("rtc:s_min=10", lambda request: ramp(request, 2.3 if request.id == 1 else 0.0))
    bench.until(lambda: len(bench.requests) == 2)
    request, plan = bench.requests[1], bench.plans[0]
    anchor, delay = 50 - len(request.previous), request.delay
    commanded = [bench.follower.sample(plan.start + row / 30) for row in range(anchor, anchor + delay)]
    np.testing.assert_allclose(request.previous[:delay], commanded, atol=1e-3)
    assert (plan.rows[anchor : anchor + delay, 0] - request.previous[:delay, 0] > 0.05).all()
    np.testing.assert_array_equal(request.previous[delay:], plan.rows[anchor + delay :])


def test_twenty_seams_accumulate_no_slowdown():
    def policy(request):  # goes on at the speed of the frozen rows, as an inpainting policy would
        frozen = request.previous[: request.delay, 0]
        return ramp(request, 30 * (frozen[-1] - frozen[0]) / (len(frozen) - 1) if len(frozen) else 0.3)

    bench = Bench("rtc:s_min=12", policy).run(9)
    assert len(bench.plans) > 20
    assert (bench.path[-1][0] - bench.path[-101][0]) == pytest.approx(0.3, rel=0.02)


@pytest.mark.parametrize("steps", [18, 25, 35])
def test_the_successor_arrives_as_the_trusted_rows_end(steps):
    bench = Bench("autohorizon_rtc", trusting(steps), latency=0.1).run(6)
    for old, new in itertools.pairwise(bench.plans):
        assert steps - 2.5 <= old.row_at(new.start) <= steps
    assert (counts(bench).overrun_rows, counts(bench).overridden) == (0, 0)


@pytest.mark.parametrize("steps", [1, 4, 50])
def test_the_overlap_never_vanishes_and_an_overrun_is_recorded(steps):
    bench = Bench("autohorizon_rtc", trusting(steps), latency=0.2).run(5)
    assert all(len(request.previous) >= request.delay + 14 for request in bench.requests[1:])
    result = counts(bench)
    assert result.held_ticks == 0
    assert set(result.selected) == {steps}
    assert result.overridden == (0 if steps == 50 else len(result.selected))
    assert (result.overrun_rows > 0.9 * sum(result.executed)) == (steps < 50)


def test_a_short_horizon_can_hold_instead():
    result = counts(Bench("autohorizon_rtc:short=hold", trusting(6), latency=0.2).run(5))
    assert result.overrun_rows == 0
    assert result.held_ticks > 0


def test_the_mask_can_end_near_the_horizon():
    bench = Bench("autohorizon_rtc:mask_end=horizon", trusting(20)).run(3)
    assert {len(request.previous) - request.delay for request in bench.requests[1:]} == {5}


def test_a_delay_that_cannot_fit_is_refused_with_a_scale_that_does():
    with pytest.raises(InputError, match=r"910 ms is 28 rows.*horizon of 16.*speed_scale to 0\.18"):
        Bench("rtc:s_min=5", latency=0.8, rows=16)
    slowed = Bench("rtc:s_min=5", lambda request: ramp(request, rows=16), latency=0.8, rows=16, speed_scale=0.18)
    assert counts(slowed.run(10)).held_ticks == 0


def test_a_delay_that_stops_fitting_ends_in_a_controlled_hold():
    bench = Bench("rtc:s_min=5", lambda request: ramp(request, rows=16), latency=0.03, rows=16).run(1)
    bench.latency = 0.8
    bench.run(6)
    assert all(words in bench.executor.cause for words in ("delay of 8", "horizon of 16", "speed_scale"))
    assert np.diff(np.array(bench.path)[:, 0]).min() > -1e-4, "no oscillation"
    np.testing.assert_array_equal(bench.path[-1], bench.path[-100])


def test_the_ensemble_weighs_the_oldest_prediction_of_each_row_most():
    ensemble = TemporalEnsemble(decay=0.5)
    for value, shift in ((1.0, 0), (2.0, 1), (4.0, 2)):
        rows = ensemble.add(np.full((4, 1), value), shift)
    weights = np.exp([0, -0.5, -1])
    expected = [np.average([1, 2, 4], weights=weights), np.average([2, 4], weights=weights[:2]), 4, 4]
    np.testing.assert_allclose(rows[:, 0], expected)
