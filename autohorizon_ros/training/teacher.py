"""The scripted teacher. It sees the true state and can finish the task from any pose, so it also shows recoveries."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.station.layout import START_POSE
from autohorizon_ros.station.tasks import BALL_RADIUS, BOX_CENTRE, Task
from autohorizon_ros.training.kinematics import pose_of

RATE = 30.0  # rows per second
HOME = pose_of(START_POSE.reshape(2, 7))
PITCH = -1.15  # rad, while working
PUT_DOWN = np.array([0.34, -0.26])  # where a ball from the box goes
ON_BALL = 0.53  # gripper opening at which the fingers meet the ball

# Per pose channel, in m, rad or openings. They keep the joints inside the station's limits.
GAIN = np.array([4.0, 4.0, 4.0, 4.0, 3.0, 3.0, 7.0])  # 1/s
SPEED = np.array([0.2, 0.2, 0.14, 0.6, 0.4, 0.6, 2.2])
ACCELERATION = np.array([0.8, 0.8, 0.8, 2.0, 2.0, 2.0, 14.0])


@dataclass(frozen=True)
class Style:
    """One of several ways to do a task. The policy cannot see it, so consecutive chunks can disagree."""

    curve: float  # sideways bend of a path, as a share of the distance left
    carry_height: float  # m

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Style":
        return cls(curve=rng.choice([-0.3, 0.3]), carry_height=rng.choice([0.12, 0.16]))


@dataclass(frozen=True)
class Teacher:
    task: Task
    style: Style
    arm: int

    def plan(
        self, pose: NDArray[np.float64], velocity: NDArray[np.float64], ball: NDArray[np.float64], held: bool, rows: int
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The next poses and their velocities, (rows, 2, 7), supposing that a free ball stays where it is."""
        poses, velocities = np.empty((2, rows, 2, 7))
        target = HOME.copy()
        for row in range(rows):
            hand = pose[self.arm]
            if held:
                ball = hand[:3]
                target[self.arm] = self._carry(hand)
                held = hand[6] < ON_BALL + 0.1
            elif self.task.over_goal(ball):
                target[self.arm] = self._leave(hand, ball)
            else:
                target[self.arm] = self._reach(hand, ball)
                held = target[self.arm, 6] == 0 and hand[6] < ON_BALL
            wanted = GAIN * (target - pose)
            # Limit the horizontal speed as a whole, which keeps its direction.
            wanted[:, :2] /= np.maximum(np.hypot(wanted[:, :1], wanted[:, 1:2]) / SPEED[0], 1.0)
            change = 0.45 * (wanted.clip(-SPEED, SPEED) - velocity)
            velocity = velocities[row] = velocity + change.clip(-ACCELERATION / RATE, ACCELERATION / RATE)
            pose = poses[row] = pose + velocity / RATE
        poses[..., 6] = poses[..., 6].clip(0, 1)
        return poses, velocities

    def _reach(self, hand: NDArray[np.float64], ball: NDArray[np.float64]) -> list[float]:
        """Descend in a funnel around the ball, and close at its tip."""
        distance = math.dist(hand[:2], ball[:2])
        # Once the fingers are closing, a small slip is no reason to start again.
        if math.hypot(distance, hand[2] - BALL_RADIUS) < (0.012 if hand[6] > 0.9 else 0.02):
            return [ball[0], ball[1], BALL_RADIUS, PITCH, 0, 0, 0]
        height = BALL_RADIUS + _ramp(distance, 0.012, 0.07) * 0.09
        if hand[6] < 0.75:  # missed: back off while opening
            height = max(height, 0.08)
        return [*self._toward(hand, ball, _ramp(hand[2] - height, -0.05, -0.02)), height, PITCH, 0, 0, 1]

    def _carry(self, hand: NDArray[np.float64]) -> list[float]:
        goal, release_height = (BOX_CENTRE, 0.08) if self.task.into_box else (PUT_DOWN, 0.035)
        distance = math.dist(hand[:2], goal)
        if distance < 0.03 and hand[2] < release_height + 0.02:
            return [*goal, release_height, PITCH, 0, 0, 1]
        height = release_height + _ramp(distance, 0.02, 0.09) * (self.style.carry_height - release_height)
        if hand[6] > 0.4 and hand[2] < 0.04:  # squeeze before lifting
            height = hand[2]
        clear = max(_ramp(hand[2], 0.05, 0.1), distance < 0.06)
        return [*self._toward(hand, goal, clear), height, PITCH, 0, 0, 0]

    def _leave(self, hand: NDArray[np.float64], ball: NDArray[np.float64]) -> list[float]:
        if hand[6] < 0.8 and math.dist(hand[:2], ball[:2]) < 0.06:
            return [*hand[:6], 1]
        home = HOME[self.arm]
        return [*(hand[:2] + _ramp(hand[2], 0.08, 0.13) * (home[:2] - hand[:2])), *home[2:]]

    def _toward(self, hand: NDArray[np.float64], goal: NDArray[np.float64], share: float) -> tuple[float, float]:
        """A horizontal target `share` of the way to `goal`, bent sideways while that is far."""
        way = complex(goal[0] - hand[0], goal[1] - hand[1])
        way *= share * complex(1, self.style.curve * _ramp(abs(way), 0.05, 0.15))
        return hand[0] + way.real, hand[1] + way.imag


def _ramp(x: float, zero_at: float, one_at: float) -> float:
    return min(max((x - zero_at) / (one_at - zero_at), 0.0), 1.0)
