"""Demonstrations. The arms follow the teacher sloppily, and each observation is labelled with its clean plan."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.policy.images import letterbox
from autohorizon_ros.settings.station import SIMULATED_STATION, StationSettings
from autohorizon_ros.station.layout import CAMERAS, PERIOD
from autohorizon_ros.station.simulation import Simulation
from autohorizon_ros.station.tasks import TASKS
from autohorizon_ros.training.kinematics import BASES, joints_of
from autohorizon_ros.training.teacher import HOME, RATE, Style, Teacher

ROWS = 50
FIRST_SEED = 1_000_000_000  # evaluation seeds lie below
TASK_CYCLE = ("ball_in", "ball_out", "moving_ball", "ball_in")
SECONDS = 12.0  # at most, per demonstration
SECONDS_AFTER_SUCCESS = 0.5
REACH = (0.2, 0.54)  # m from the arm's base
DRIFT = np.array([0.06, 0.06, 0.04, 0.2, 0.15, 0.15, 0.0])  # standard deviation per pose channel, per second


class Example(NamedTuple):
    images: NDArray[np.uint8]  # (cameras, size, size, 3)
    state: NDArray[np.float64]  # (14,)
    prompt: str
    actions: NDArray[np.float64]  # (ROWS, 14), absolute


@cache
def _simulation() -> Simulation:
    return Simulation()


def demonstrate(index: int, image_size: int) -> list[Example]:
    """One episode's examples, less the few whose plans the station's limits would change."""
    limits = StationSettings.read(SIMULATED_STATION).limits
    return [
        example
        for example in _examples(_simulation(), index, image_size)
        if (np.abs(np.diff(example.actions, 1, axis=0)) * RATE <= limits.velocity).all()
        and (np.abs(np.diff(example.actions, 2, axis=0)) * RATE**2 <= limits.acceleration).all()
    ]


def _examples(simulation: Simulation, index: int, image_size: int) -> Iterator[Example]:
    task = TASKS[TASK_CYCLE[index % len(TASK_CYCLE)]]
    simulation.reset(task, FIRST_SEED + index)
    rng = np.random.default_rng([FIRST_SEED, index])
    teacher = Teacher(task, Style.draw(rng), arm=0 if task.into_box and simulation.ball[1] > 0 else 1)
    pose, velocity = HOME, np.zeros_like(HOME)
    sloppiness = rng.uniform(0, 1.5)
    # Misjudging the ball for the first seconds brings near misses, and failed grasps to recover from.
    misjudgement, misjudged_until = rng.normal(0, [0.015, 0.015, 0]) * sloppiness, rng.uniform(0.5, 4.0)
    end = SECONDS
    while simulation.data.time < end:
        # A ball that has rolled off teaches where to go from anywhere near it.
        if task.into_box and simulation.data.time < 3 and simulation.holder is None and rng.random() < 0.04:
            simulation.shift_ball(rng.normal(0, 0.04, 2))
        ball, held = simulation.ball, simulation.holder is not None
        if not REACH[0] < abs(complex(*ball[:2]) - BASES[teacher.arm]) < REACH[1]:
            return  # the ball was knocked away
        poses, velocities = teacher.plan(pose, velocity, ball, held, ROWS)
        images = np.stack([letterbox(simulation.picture(camera), image_size) for camera in CAMERAS])
        yield Example(images, simulation.positions, task.prompt, joints_of(poses).reshape(ROWS, -1))

        rows = int(rng.integers(4, 14))
        if simulation.data.time < misjudged_until:
            poses, velocities = teacher.plan(pose, velocity, ball + misjudgement, held, rows)
        drift = rng.normal(0, DRIFT, HOME.shape) * sloppiness * (rng.random((2, 1)) < 0.4)
        path = np.concatenate([[pose], poses[:rows] + drift * np.arange(1, rows + 1)[:, None, None] / RATE])
        path[..., 2] = np.maximum(path[..., 2], 0.018)  # stay off the table
        pose, velocity = path[-1], velocities[rows - 1]
        pause = 0.0
        if rng.random() < 0.25:  # strategies that wait observe from rest
            pause, velocity = rng.uniform(0.05, 0.2), np.zeros_like(HOME)
        times = np.arange(PERIOD, rows / RATE + pause, PERIOD)
        channels = joints_of(path).reshape(rows + 1, -1).T
        for command in np.transpose([np.interp(times * RATE, np.arange(rows + 1), channel) for channel in channels]):
            simulation.step(command)
        if simulation.judge.success:
            end = min(end, simulation.data.time + SECONDS_AFTER_SUCCESS)
