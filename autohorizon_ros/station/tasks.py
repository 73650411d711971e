"""The simulated tasks: where the ball starts, what the prompt asks for, and when that is done."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.errors import InputError, unknown

# Metres, as in table.xml.
BOX_CENTRE = np.array([0.36, 0.0])
BOX_HALF_WIDTH = 0.09
BALL_RADIUS = 0.025

LIFTED_HEIGHT = 0.06  # of the ball's centre
REST_SPEED = 0.02  # m/s
REST_SECONDS = 0.3
ROLLING_RADIUS = 0.05  # of the circle on which a moving ball rolls
TIME_LIMIT = 20.0  # seconds of robot time per episode


@dataclass(frozen=True)
class Start:
    position: NDArray[np.float64]  # (2,) on the table
    speed: float  # m/s
    heading: float  # rad
    turn: float  # rad/s


@dataclass(frozen=True)
class Task:
    prompt: str
    into_box: bool
    speeds: tuple[float, ...] = (0.0,)  # m/s; seeds take them in turn

    def start(self, seed: int) -> Start:
        rng = np.random.default_rng(seed)
        if self.into_box:
            position = rng.uniform([0.27, 0.2], [0.43, 0.36]) * [1.0, rng.choice([-1.0, 1.0])]
        else:
            position = BOX_CENTRE + rng.uniform(-0.025, 0.025, 2)
        speed = self.speeds[seed % len(self.speeds)]
        heading, side = rng.uniform(0, 2 * np.pi), rng.choice([-1.0, 1.0])
        if speed:  # circle around the drawn place, which keeps the ball in reach and clear of the box
            position += side * ROLLING_RADIUS * np.array([np.sin(heading), -np.cos(heading)])
        return Start(position, speed, heading, side * speed / ROLLING_RADIUS)

    def over_goal(self, ball: NDArray[np.float64]) -> bool:
        distance = max(abs(ball[0] - BOX_CENTRE[0]), abs(ball[1] - BOX_CENTRE[1]))
        return bool(distance < BOX_HALF_WIDTH if self.into_box else distance > BOX_HALF_WIDTH + BALL_RADIUS)


TASKS = {
    "ball_in": Task("put the red ball in the box", into_box=True),
    "ball_out": Task("take the red ball out of the box", into_box=False),
    "moving_ball": Task("put the red ball in the box", into_box=True, speeds=(0.02, 0.04, 0.06)),
}


def task_named(name: str) -> Task:
    if name not in TASKS:
        raise InputError(unknown("task", name, TASKS))
    return TASKS[name]


class Judge:
    """Success: the ball was grasped, lifted, carried to its goal and left there at rest."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._lifted = False  # and not put down since
        self._delivered = False
        self._rested = 0.0

    @property
    def success(self) -> bool:
        return self._rested >= REST_SECONDS

    def watch(self, seconds: float, ball: NDArray[np.float64], speed: float, grasped: bool, touched: bool) -> None:
        """Account for the true state after another `seconds`."""
        on_table = ball[2] < BALL_RADIUS + 0.005
        self._lifted = (self._lifted and (touched or not on_table)) or (grasped and ball[2] > LIFTED_HEIGHT)
        self._delivered = self._task.over_goal(ball) and (self._delivered or (self._lifted and grasped))
        resting = self._delivered and on_table and not touched and speed < REST_SPEED
        self._rested = self._rested + seconds if resting else 0.0
