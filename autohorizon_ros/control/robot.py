"""What the control code knows of a robot."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.errors import InputError

Vector = NDArray[np.float64]
Guard = Callable[[NDArray[np.float64]], None]  # raises a Fault for a path (points, joints) that leaves the workspace

OTHER_ROBOT = "a policy for another robot, or for end-effector poses, cannot drive it"


@dataclass(frozen=True)
class Limits:
    """One entry per joint, in its own unit (rad, or a gripper's opening) and in seconds."""

    names: tuple[str, ...]
    lower: Vector
    upper: Vector
    velocity: Vector
    acceleration: Vector
    jerk: Vector
    max_gap: Vector  # between the command and a chunk's first row, or the measured position
    max_excursion: Vector  # beyond the range: up to this is clipped, and more is a fault

    @property
    def grippers(self) -> NDArray[np.bool_]:
        """The joints that may stay any distance off their command, as one that holds something does."""
        return self.max_gap >= self.upper - self.lower

    def of(self, columns: list[int]) -> "Limits":
        names, *values = vars(self).values()
        return Limits(tuple(names[column] for column in columns), *(value[columns] for value in values))

    def require_joints(self, policy_joints: int) -> None:
        if policy_joints != len(self.names):
            raise InputError(
                f"the policy moves {policy_joints} joints, but the station has {len(self.names)}; {OTHER_ROBOT}"
            )


@dataclass(frozen=True)
class Timing:
    """Seconds, but for the scale."""

    period: float  # between trajectory points
    margin: float  # a trajectory reaches its controller within this
    speed_scale: float
    max_state_age: float
    policy_grace: float  # a reply is late this long after twice the warm-up latency


@dataclass(frozen=True)
class Robot:
    limits: Limits
    timing: Timing
    streamed: NDArray[np.bool_]  # the joints whose controllers take single positions
    start_pose: Vector  # NaN for a joint that stays where it is
    park_pose: Vector  # likewise
    workspace: Callable[[Vector], Guard]  # for a motion that begins at this pose
