"""Keeps paths clear of the table, the keep-out boxes and the other arm, with MuJoCo's collision detection."""

from functools import partial
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.control.faults import Fault
from autohorizon_ros.control.robot import Guard, Vector
from autohorizon_ros.settings import arms
from autohorizon_ros.settings.station import StationSettings

ARM_MODEL = Path(__file__).with_name("yam.xml")
JOINTS = (*(f"joint{number}" for number in range(1, 7)), "gripper", "gripper_mirror")
RESOLUTION = 0.01  # m that any part moves between two poses that are checked
# The most metres that any part moves for a unit of each joint.
LEVERS = np.array([0.82, 0.8, 0.53, 0.27, 0.2, 0.06, 0.047])
TREMOR = 0.002  # m closer that a part may come to something that it was too near at the start
OBSTACLE = 1  # its collision bit; each arm has a higher one


def attach_arm(scene: Any, index: int, prefix: str, frame: Any) -> None:
    """An arm's overlapping capsules collide with everything but each other."""
    arm, bit = mujoco.MjSpec.from_file(str(ARM_MODEL)), 2 << index
    for geom in arm.geoms:
        geom.contype, geom.conaffinity = bit, 0x3FF - bit
    scene.attach(arm, prefix=prefix, frame=frame)


class Workspace:
    def __init__(self, station: StationSettings, space: arms.Workspace) -> None:
        scene = mujoco.MjSpec()
        scene.option = mujoco.MjSpec.from_file(str(ARM_MODEL)).option
        obstacle = partial(scene.worldbody.add_geom, contype=OBSTACLE, conaffinity=0)
        obstacle(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], pos=[0, 0, space.table])
        for box in space.keep_out.values():
            low, high = np.array([box.min, box.max])
            obstacle(type=mujoco.mjtGeom.mjGEOM_BOX, pos=(low + high) / 2, size=(high - low) / 2)
        for index, arm in enumerate(station.arms.values()):
            frame = scene.worldbody.add_frame(pos=arm.base, quat=[np.cos(arm.yaw / 2), 0, 0, np.sin(arm.yaw / 2)])
            attach_arm(scene, index, f"{index}/", frame)
        for geom in scene.geoms:  # contacts are reported within this distance
            geom.margin = space.clearance
        self._model = model = scene.compile()
        self._data = mujoco.MjData(model)

        self._names = ["the table", *(f"the keep-out box {name!r}" for name in space.keep_out)]
        for body in model.geom_bodyid[len(self._names) :]:
            index, _, part = model.body(body).name.partition("/")
            self._names.append(f"{part.partition('_')[0]} of the {list(station.arms)[int(index)]} arm")
        self._needed = np.full((model.ngeom, model.ngeom), space.clearance)
        self._needed[0] = self._needed[:, 0] = 0.0

        self._columns = np.array([station.columns(arm.joints) for arm in station.arms.values()])  # (arms, 7)
        joints = [[model.joint(f"{index}/{name}") for name in JOINTS] for index in range(len(station.arms))]
        self._addresses = np.array([[joint.qposadr[0] for joint in arm] for arm in joints])

    def guard(self, pose: Vector) -> Guard:
        """For a motion from `pose`. A part that is too near something there may stay so, or move away."""
        needed = self._needed.copy()
        contacts = self._contacts(self._configurations(pose[None])[0])
        for (first, second), distance in zip(contacts.geom, contacts.dist, strict=True):
            if distance < self._needed[first, second] + TREMOR:
                needed[first, second] = needed[second, first] = min(needed[first, second], distance - TREMOR)
        return partial(self._check, needed)

    def _check(self, needed: NDArray[np.float64], path: NDArray[np.float64]) -> None:
        steps = (np.abs(np.diff(path[:, self._columns], axis=0)) @ LEVERS).sum(axis=1)
        travel = np.append(0.0, steps.cumsum())
        stations = np.linspace(0, travel[-1], int(travel[-1] / RESOLUTION) + 2)
        samples = np.transpose([np.interp(stations, travel, channel) for channel in path.T])
        # The first is the last of a path that has been accepted.
        for configuration in self._configurations(samples[1:]):
            if (contacts := self._contacts(configuration)) and (
                spare := contacts.dist - needed[*contacts.geom.T]
            ).min() < 0:
                other, part = sorted(contacts.geom[spare.argmin()])
                raise Fault(f"the path leaves the workspace: {self._names[part]} comes too near {self._names[other]}")

    def _configurations(self, poses: NDArray[np.float64]) -> NDArray[np.float64]:
        values = poses[:, self._columns[:, [*range(7), 6]]]
        values[..., 6:] *= LEVERS[6]
        configurations = np.empty((len(poses), self._model.nq))
        configurations[:, self._addresses] = values
        return configurations

    def _contacts(self, configuration: Vector) -> Any:
        self._data.qpos = configuration
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_collision(self._model, self._data)
        return self._data.contact
