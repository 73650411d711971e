"""Where a YAM's gripper is."""

import mujoco
import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.settings.arms import Arm
from autohorizon_ros.station.workspace import ARM_MODEL


class Kinematics:
    def __init__(self) -> None:
        self._model = mujoco.MjModel.from_xml_path(str(ARM_MODEL))
        self._data = mujoco.MjData(self._model)

    def grasp_points(self, arm: Arm, rows: NDArray[np.float64]) -> NDArray[np.float64]:
        """From (count, 7) joint positions to (count, 3) metres in the station's frame."""
        points = np.empty((len(rows), 3))
        for point, row in zip(points, rows, strict=True):
            self._data.qpos[:6] = row[:6]
            mujoco.mj_kinematics(self._model, self._data)
            point[:] = self._data.site("grasp").xpos
        cos, sin = np.cos(arm.yaw), np.sin(arm.yaw)
        return np.asarray(points @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) + arm.base)
