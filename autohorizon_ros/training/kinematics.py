"""Closed-form kinematics of both arms, for the teacher.

A pose is (x, y, z, pitch, joint 5, joint 6, gripper). Its point is where the fingers meet when joint 5 is zero,
as it is for every grasp; pitch is the hand's elevation. Arrays are (..., 2 arms, 7).
"""

import numpy as np
from numpy.typing import NDArray

# Metres, from yam.xml. In the arm's plane a vector is a complex number: outward + 1j * upward.
BASES = np.array([0.305j, -0.305j])  # x + 1j * y
SHOULDER = 0.02 + 0.1135j
UPPER_ARM = -0.264
FOREARM = 0.245 + 0.06j
HAND = 0.242248


def pose_of(joints: NDArray[np.float64]) -> NDArray[np.float64]:
    yaw, q2, q3, q4, *rest = np.moveaxis(joints, -1, 0)
    pitch = q3 + q4 - q2
    point = SHOULDER + UPPER_ARM * np.exp(-1j * q2) + FOREARM * np.exp(1j * (q3 - q2)) + HAND * np.exp(1j * pitch)
    ground = BASES + point.real * np.exp(1j * yaw)
    return np.stack([ground.real, ground.imag, point.imag, pitch, *rest], axis=-1)


def joints_of(pose: NDArray[np.float64]) -> NDArray[np.float64]:
    """The elbow-up solution."""
    x, y, z, pitch, *rest = np.moveaxis(pose, -1, 0)
    ground = x + 1j * y - BASES
    wrist = np.abs(ground) + 1j * z - SHOULDER - HAND * np.exp(1j * pitch)
    cosine = (np.abs(wrist) ** 2 - UPPER_ARM**2 - abs(FOREARM) ** 2) / (2 * UPPER_ARM * abs(FOREARM))
    q3 = np.arccos(np.clip(cosine, -1, 1)) - np.angle(FOREARM)
    q2 = np.angle((UPPER_ARM + FOREARM * np.exp(1j * q3)) / wrist)
    return np.stack([np.angle(ground), q2, q3, pitch + q2 - q3, *rest], axis=-1)
