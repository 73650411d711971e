"""A recorded motion through the executor, in virtual time."""

import dataclasses

import numpy as np
import pytest
from bench import LIMITS, STATION, Bench

from autohorizon_ros.control.exchange import Chunk
from autohorizon_ros.control.playback import HORIZON, Playback
from autohorizon_ros.graph.replay import PLAYBACK_STRATEGY
from autohorizon_ros.station.layout import START_POSE

PERIOD, SECONDS = 0.02, 6.0


def recording():
    """It begins 1 rad from the arm, goes there and back twice, and grips after a second."""
    times = np.arange(0, SECONDS, PERIOD)
    rows = np.tile(START_POSE, (len(times), 1))
    rows[:, 0] += 1 + 0.3 * (1 - np.cos(2 * np.pi * times / 3))
    rows[:, 6] = (2 - times).clip(0, 1)
    return rows


class Player(Bench):
    def __init__(self, recorded_scale=1.0, speed_scale=1.0):
        timing = dataclasses.replace(STATION.timing, speed_scale=speed_scale)
        self.playback = Playback(recording(), PERIOD, recorded_scale, LIMITS, timing)
        options = {"latency": 0.02, "rows": HORIZON, "rate": self.playback.rate, "speed_scale": speed_scale}
        super().__init__(PLAYBACK_STRATEGY, lambda request: Chunk(self.playback.answer(request)), **options)

    def command(self, plan, trajectory):
        super().command(plan, trajectory)
        self.playback.follow(plan)

    def sense(self, command):
        return np.where(np.arange(14) == 6, np.maximum(command, 0.4), command)  # the gripper meets an object

    def finish(self):
        while not self.playback.finished:
            assert self.run(0.1).state == "running", self.executor.cause
        return np.array(self.path)


def peaks(path):
    """When joint 0 passes the middle of its swing, in seconds."""
    return np.flatnonzero(np.diff(path[:, 0] > START_POSE[0] + 1.3)) * 0.01


@pytest.mark.parametrize(("recorded", "now", "slower"), [(1, 1, 1), (0.25, 0.25, 1), (0.25, 1, 1), (1, 0.5, 2)])
def test_it_ramps_and_then_runs_no_faster_than_it_was_recorded(recorded, now, slower):
    path = Player(recorded, now).finish()
    ramp = path[: np.argmax(path[:, 0] > START_POSE[0] + 0.95), 0]
    assert np.diff(ramp).max() / 0.01 < 0.35 * LIMITS.velocity[0]
    np.testing.assert_allclose(np.diff(peaks(path)), [1.5 * slower] * 3, atol=0.05)
    np.testing.assert_allclose(path[-1], recording()[-1], atol=1e-3)


def test_after_a_pause_it_goes_on_where_it_was_and_keeps_the_grip():
    player = Player()
    player.until(lambda: len(peaks(np.array([START_POSE, *player.path]))) == 2)
    player.do("pause").run(1.0)
    gripped = len(player.path)
    player.do("resume")
    path = player.finish()
    assert len(peaks(path)) == 4
    assert path[gripped:, 6].max() < 0.01


def test_a_lost_chunk_skips_nothing_and_the_end_leads_back_to_the_beginning():
    player = Player()
    answer = player.policy
    player.policy = lambda request: (chunk := answer(request)) and (None if request.id == 7 else chunk)
    assert len(peaks(player.finish())) == 4
    player.do("stop").run(1.0).start()
    assert len(peaks(player.finish())) == 8
