"""What the control code knows of a robot."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.errors import InputError

Vector = NDArray[np.float64]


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

    def require_joints(self, policy_joints: int) -> None:
        if policy_joints != len(self.names):
            raise InputError(f"the policy moves {policy_joints} joints, but the station has {len(self.names)}")


@dataclass(frozen=True)
class Timing:
    """Seconds, but for the scale."""

    period: float  # between trajectory points
    margin: float  # a trajectory reaches its controller within this
    speed_scale: float
    max_state_age: float
    policy_grace: float  # a reply is late this long after twice the warm-up latency
