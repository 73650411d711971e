"""A fake of the part of i2rt 1.2.4 that the driver uses, with the failure modes seen in the real one.

Files named after the channel, in the folder $RIG, steer it: `.pose` is where the arm is found, and once `.dead` exists
its bus stops answering. It appends each command to `.log`, and leaves `.closed`.
"""

import os
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

LOWER = np.array([-2.61799, 0, 0, -1.69297, -1.5708, -2.0944]) - 0.15
UPPER = np.array([3.14159, 3.66519, 3.14159, 1.5708, 1.5708, 2.0944]) + 0.15
LAG = np.array([0.0625] * 3 + [0.15] * 3 + [0.025])  # s: kd / kp
CYCLE = 0.004
HELD_OBJECT = 0.3  # the gripper closes no further


def get_yam_robot(channel, gripper_type, zero_gravity_mode=True, gripper_limits_override=None):
    return Robot(Path(os.environ["RIG"], channel), zero_gravity_mode, gripper_limits_override)


class Robot:
    def __init__(self, files, floating, gripper_limits):
        self._files, self._limits = files, gripper_limits
        if files.with_suffix(".dead").exists():
            raise AssertionError("fail to communicate with the motor 1")
        pose = files.with_suffix(".pose")
        self._position = np.loadtxt(pose) if pose.exists() else np.array([0, -0.002, 0.001, 0, 0, 0, 1.0])
        self._target = None if floating else self._position.copy()
        if gripper_limits is None:  # it sweeps the gripper, and leaves it at one end
            self._limits, self._position[6] = (3.1, -3.4), 1.0
        self._log = files.with_suffix(".log").open("ab", buffering=0)
        self._lock = threading.Lock()
        self.motor_chain = SimpleNamespace(running=True, state=[])
        threading.Thread(target=self._drive).start()

    def _drive(self):
        last = time.monotonic()
        while self.motor_chain.running:
            time.sleep(CYCLE)
            elapsed, last = time.monotonic() - last, time.monotonic()
            with self._lock:
                if self._files.with_suffix(".dead").exists():
                    time.sleep(0.31)  # readers wait meanwhile, and afterwards get old values
                    break
                target = self._position - 0.01 if self._target is None else self._target  # the last one, for ever
                if np.isnan(target).any():
                    break
                self._position = self._position + (target - self._position) * (1 - np.exp(-elapsed / LAG))
                self._position[6] = max(self._position[6], HELD_OBJECT)
                self.motor_chain.state = []
        self.motor_chain.running = False

    def command_joint_pos(self, positions):
        self._log.write(np.append(time.time(), positions).tobytes())
        positions[:6] = positions[:6].clip(LOWER, UPPER)  # in the caller's array, and beyond the real limits
        self._target = positions.copy()  # however far away

    def get_joint_pos(self):
        with self._lock:
            return self._position

    def get_observations(self):
        position = self.get_joint_pos()
        return {"joint_pos": position[:6], "joint_vel": np.zeros(6), "gripper_pos": position[6:], "gripper_vel": [0.0]}

    def get_robot_info(self):
        return {"gripper_limits": self._limits}

    def close(self):
        self.motor_chain.running = False
        self._files.with_suffix(".closed").touch()
