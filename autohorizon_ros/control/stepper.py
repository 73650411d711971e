"""The step limit for anything that obeys single positions at once: motors, or a streamed controller."""

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.control.faults import Fault
from autohorizon_ros.control.robot import Limits, Vector

LONGEST_STEP = 0.02  # s of full speed in one step, however late it comes


class Stepper:
    """Passes on a target that keeps the velocity limit. After a late step it catches up at that limit."""

    def __init__(self, now: float, pose: Vector, limits: Limits, patience: float, watched: NDArray[np.bool_]) -> None:
        """If one of the `watched` joints is left behind for over `patience` seconds, they all stay where they are."""
        self._velocity, self._patience, self._watched = limits.velocity, patience, watched & ~limits.grippers
        self._time, self._abandoned = now, False
        self.pose: Vector = pose

    def toward(self, now: float, target: Vector) -> Vector:
        elapsed, self._time = max(now - self._time, 0.0), now
        most = self._velocity * min(elapsed, LONGEST_STEP)
        way = np.where(self._watched & self._abandoned, 0.0, target - self.pose)
        if elapsed > self._patience and (np.abs(way) > most)[self._watched].any():
            self._abandoned = True
            raise Fault(f"the commands were held up for {elapsed:.2f} s in mid-motion")
        self.pose = np.asarray(self.pose + way.clip(-most, most))
        return self.pose
