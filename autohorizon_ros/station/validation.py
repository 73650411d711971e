"""What the driver asks of a trajectory, beyond the rules of joint_trajectory_controller."""

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.control.robot import Limits, Vector
from autohorizon_ros.station.follower import Follower, Rejected

MAX_SECONDS = 10.0  # ahead
MAX_JUMP = 0.1  # rad
ROUNDING = 1.01


def check_trajectory(follower: Follower, now: float, limits: Limits, command: Vector, measured: Vector) -> None:
    """`command` is where the trajectory that it replaces is `now`."""

    def require(kept: NDArray[np.bool_], what: str) -> None:
        if not kept.all():
            raise Rejected(f"{limits.names[np.atleast_2d(kept).all(axis=0).argmin()]} {what}")

    if follower.end > now + MAX_SECONDS:
        raise Rejected(f"it reaches over {MAX_SECONDS:g} s ahead")
    # Between the points too: wild velocities would bend the path far away from them.
    times, positions = follower.outline()
    require(np.isfinite(positions), "is not finite")
    first = follower.sample(now)
    near = (first > np.minimum(command, measured) - MAX_JUMP) & (first < np.maximum(command, measured) + MAX_JUMP)
    require(near | limits.grippers, "would jump")
    lower, upper = np.minimum(limits.lower, positions[0]), np.maximum(limits.upper, positions[0])
    require((positions >= lower - 1e-6) & (positions <= upper + 1e-6), "would leave its range")
    spans = np.diff(times)[:, None]
    velocities = np.diff(positions, axis=0) / spans
    require(np.abs(velocities) <= ROUNDING * limits.velocity, "would break its velocity limit")
    accelerations = np.diff(velocities, axis=0) / ((spans[1:] + spans[:-1]) / 2)
    require(np.abs(accelerations) <= ROUNDING * limits.acceleration, "would break its acceleration limit")
