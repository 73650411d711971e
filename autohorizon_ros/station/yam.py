"""One YAM arm, through I2RT's library."""

import threading
import time

import numpy as np
from i2rt.robots.get_robot import get_yam_robot
from i2rt.robots.utils import GripperType

from autohorizon_ros.claims import claim
from autohorizon_ros.control.robot import Vector
from autohorizon_ros.errors import InputError
from autohorizon_ros.settings.arms import Can
from autohorizon_ros.station.can_link import link_problem
from autohorizon_ros.station.driver import PERIOD, Reading


class Yam:
    def __init__(self, can: Can) -> None:
        if not claim(f"can-{can.channel}"):
            raise InputError(f"another driver holds the arm on {can.channel}; `autohorizon control release` ends it")
        try:
            self._robot = get_yam_robot(
                channel=can.channel,
                gripper_type=GripperType(can.gripper),
                zero_gravity_mode=False,  # by default the arm has no position gain, and floats
                gripper_limits_override=can.gripper_limits and np.array(can.gripper_limits),
            )
        except Exception as error:  # i2rt raises AssertionError, RuntimeError, OSError and python-can's own
            advice = link_problem(can.channel) or "check the arm's power and its CAN cable"
            raise InputError(f"cannot start the arm on {can.channel} ({error}): {advice}") from error
        self.gripper_limits = [round(float(limit), 3) for limit in self._robot.get_robot_info()["gripper_limits"]]
        self.problem = ""
        self._read()
        # While a bus is failing, reading waits 0.3 s for i2rt's locks. The other arm must not.
        threading.Thread(target=self._watch, daemon=True).start()

    def command(self, positions: Vector) -> None:
        # command_joint_state clears the gains outside its lock, so the motors could go limp for a cycle.
        self._robot.command_joint_pos(positions.copy())  # it writes into its argument

    def close(self) -> None:
        self._robot.close()

    def _read(self) -> None:
        seen = self._robot.get_observations()
        positions, velocities = (np.append(seen[f"joint_{kind}"], seen[f"gripper_{kind}"]) for kind in ("pos", "vel"))
        self.reading = Reading(time.monotonic(), positions, velocities)

    def _watch(self) -> None:
        """Each of i2rt's two threads makes a new object with every cycle. Nothing else shows that they are alive."""
        chain, feedback, state = self._robot.motor_chain, None, None
        try:
            while chain.running:
                time.sleep(PERIOD)
                if chain.state is not feedback and (newest := self._robot.get_joint_pos()) is not state:
                    feedback, state = chain.state, newest
                    self._read()
            self.problem = "i2rt has stopped driving it"
        except Exception as error:
            self.problem = repr(error)
