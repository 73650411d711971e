"""What the executor and a policy say to each other."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.control.robot import Timing, Vector
from autohorizon_ros.horizon import Horizon


@dataclass(frozen=True)
class PolicyTraits:
    horizon: int
    rate: float  # rows per second
    joints: int
    is_mixture: bool
    latency: float  # s, measured while warming up

    def patience(self, timing: Timing) -> float:
        """Seconds after which a reply is late."""
        return 2 * self.latency + timing.policy_grace


@dataclass(frozen=True)
class Request:
    id: int
    not_before: float  # the frames must be at least this new; 0 for the newest at hand
    prompt: str
    state: Vector
    previous: NDArray[np.float64]  # (rows, joints) to inpaint, in absolute robot units; may be empty
    delay: int  # how many of those will have run when the reply arrives


@dataclass(frozen=True)
class Chunk:
    actions: NDArray[np.float64]  # (horizon, joints), in absolute robot units
    horizon: Horizon | None = None
    attention: NDArray[np.float32] | None = None  # (horizon, horizon)
    disagreement: NDArray[np.float32] | None = None  # (horizon,)
