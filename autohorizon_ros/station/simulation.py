"""Two YAM arms, a box and a ball in MuJoCo. It has no clock: each `step` is one controller period."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.station.graphics import mujoco, no_graphics
from autohorizon_ros.station.layout import ARMS, JOINTS, PERIOD, START_POSE
from autohorizon_ros.station.tasks import BALL_RADIUS, Judge, Task
from autohorizon_ros.station.workspace import attach_arm


def build_model() -> Any:
    scene = mujoco.MjSpec.from_file(str(Path(__file__).with_name("table.xml")))
    for index, side in enumerate(ARMS):
        attach_arm(scene, index, f"{side}_", scene.frame(side))
    return scene.compile()


class Simulation:
    """Joint values are in the order of `JOINTS`: radians, and grippers from 0 (closed) to 1 (open)."""

    def __init__(self, width: int = 320, height: int = 240) -> None:
        self.model = build_model()
        self.data = mujoco.MjData(self.model)
        self.model.vis.global_.offwidth, self.model.vis.global_.offheight = width, height
        try:
            self._renderer = mujoco.Renderer(self.model, height, width)
        except Exception as error:  # as in graphics.py
            raise no_graphics(error) from error
        joints = [self.model.joint(name) for name in JOINTS]
        self._qpos = np.array([joint.qposadr[0] for joint in joints])
        self._qvel = np.array([joint.dofadr[0] for joint in joints])
        self._units = np.array([joint.range[1] if "gripper" in joint.name else 1.0 for joint in joints])
        self._ball = self.data.joint("ball")
        self._ball_geom = self.model.geom("ball").id
        self._rolling_resistance = float(self.model.geom_friction[self._ball_geom, 2])
        self._fingers = [{self.model.geom(f"{arm}_finger_{x}").id for x in "ab"} for arm in ARMS]
        self._substeps = round(PERIOD / self.model.opt.timestep)

    def close(self) -> None:
        self._renderer.close()

    def reset(self, task: Task, seed: int) -> None:
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[self._qpos] = self.data.ctrl[:] = START_POSE * self._units
        for arm in ARMS:
            self.data.joint(f"{arm}_gripper_mirror").qpos = self.data.joint(f"{arm}_gripper").qpos
        self._start = task.start(seed)
        self._rolling = self._start.speed > 0
        self._ball.qpos[:2] = self._start.position
        self.judge = Judge(task)
        self.holder: int | None = None  # the arm that has the ball between its fingers
        mujoco.mj_forward(self.model, self.data)

    @property
    def positions(self) -> NDArray[np.float64]:
        return np.asarray(self.data.qpos[self._qpos] / self._units)

    @property
    def velocities(self) -> NDArray[np.float64]:
        return np.asarray(self.data.qvel[self._qvel] / self._units)

    @property
    def ball(self) -> NDArray[np.float64]:
        return np.array(self._ball.qpos[:3])

    def step(self, command: NDArray[np.float64]) -> None:
        """Advance by `PERIOD` with the position servos set to `command`."""
        self.data.ctrl[:] = command * self._units
        # The drive overcomes the rolling resistance.
        self.model.geom_friction[self._ball_geom, 2] = 0.0 if self._rolling else self._rolling_resistance
        if self._rolling:
            self._roll()
        mujoco.mj_step(self.model, self.data, self._substeps)
        touching = {geom for pair in self.data.contact.geom.tolist() if self._ball_geom in pair for geom in pair}
        self.holder = next((arm for arm, fingers in enumerate(self._fingers) if fingers <= touching), None)
        touched = any(fingers & touching for fingers in self._fingers)
        self._rolling &= not touched
        speed = float(np.linalg.norm(self._ball.qvel[:3]))
        self.judge.watch(PERIOD, self.ball, speed, grasped=self.holder is not None, touched=touched)

    def shift_ball(self, offset: NDArray[np.float64]) -> None:
        self._ball.qpos[:2] += offset
        mujoco.mj_forward(self.model, self.data)

    def picture(self, camera: str) -> NDArray[np.uint8]:
        """RGB, (height, width, 3)."""
        self._renderer.update_scene(self.data, camera)
        return np.asarray(self._renderer.render())

    def _roll(self) -> None:
        """Drive the ball round its circle, like a motorised toy, until a finger touches it."""
        heading = self._start.heading + self._start.turn * self.data.time
        x, y = self._start.speed * np.cos(heading), self._start.speed * np.sin(heading)
        self._ball.qvel[:2] = x, y
        # A free joint's spin is given in the body's own frame.
        self._ball.qvel[3:] = np.array([-y, x, 0.0]) / BALL_RADIUS @ self.data.body("ball").xmat.reshape(3, 3)
