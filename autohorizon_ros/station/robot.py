"""From the station file to what the control code needs."""

import numpy as np

from autohorizon_ros.control.robot import Guard, Robot, Vector
from autohorizon_ros.settings.station import StationSettings


def robot_of(station: StationSettings) -> Robot:
    streamed = [joint for c in station.controllers if c.interface != "trajectory" for joint in c.joints]
    workspace = _anywhere
    if station.workspace is not None:
        from autohorizon_ros.station.workspace import Workspace  # only this needs MuJoCo

        workspace = Workspace(station, station.workspace).guard
    mask = np.isin(list(station.joints), streamed)
    return Robot(station.limits, station.timing, mask, station.pose("start"), station.pose("park"), workspace)


def _anywhere(pose: Vector) -> Guard:
    return lambda path: None
