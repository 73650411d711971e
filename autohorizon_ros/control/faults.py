"""What stops the arms for good, and the checks of a chunk that can raise it."""

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.control.robot import Limits, Vector
from autohorizon_ros.control.strategies import Attention, Consensus, Selector
from autohorizon_ros.horizon import Horizon, cross_horizon, pointer


class Fault(Exception):
    """Both arms brake and keep their grip, and motion does not resume by itself."""


def check_chunk(rows: NDArray[np.float64], horizon: int, limits: Limits) -> None:
    if rows.shape != (horizon, len(limits.names)):
        raise Fault(f"the chunk has shape {rows.shape}, not {(horizon, len(limits.names))}")
    if not np.isfinite(rows).all():
        row, joint = np.argwhere(~np.isfinite(rows))[0]
        raise Fault(f"row {row} of the chunk is not finite: {limits.names[joint]} is {rows[row, joint]}")


def check_horizon(selected: Horizon | None, selector: Selector, horizon: int) -> int:
    if selected is None:
        raise Fault("the chunk has no horizon")
    if not 1 <= selected.steps <= horizon:
        raise Fault(f"the chunk's horizon of {selected.steps} is out of range (1 to {horizon})")
    method = cross_horizon.METHOD if isinstance(selector, Consensus) else pointer.METHOD
    if not selected.method.startswith(method):
        raise Fault(f"the chunk's horizon comes from {selected.method!r}, not from {method!r}")
    if isinstance(selector, Attention) and not selected.official:
        raise Fault("the chunk's horizon was not selected with AutoHorizon's official constants")
    return selected.steps


def check_range(what: str, rows: NDArray[np.float64], limits: Limits) -> None:
    outside = (rows < limits.lower - limits.max_excursion) | (rows > limits.upper + limits.max_excursion)
    if outside.any():
        row, joint = np.argwhere(outside)[0]
        raise Fault(
            f"{what} has {limits.names[joint]} at {rows[row, joint]:.3f}, far outside its range of "
            f"{limits.lower[joint]:g} to {limits.upper[joint]:g}"
        )


def check_gap(what: str, pose: Vector, command: Vector, limits: Limits) -> None:
    gap = np.abs(pose - command)
    joint = (gap - limits.max_gap).argmax()
    if gap[joint] > limits.max_gap[joint]:
        raise Fault(
            f"{what} is {gap[joint]:.3f} from the command on {limits.names[joint]} (max_gap {limits.max_gap[joint]:g})"
        )
