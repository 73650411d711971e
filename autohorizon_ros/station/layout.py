"""The simulated station's names and constants, for code that must not import MuJoCo."""

import numpy as np

ARMS = ("left", "right")
JOINTS = tuple(f"{arm}_{joint}" for arm in ARMS for joint in (*(f"joint{i}" for i in range(1, 7)), "gripper"))
CAMERAS = ("top", "left_wrist", "right_wrist")
PERIOD = 0.01  # s, of the controllers
START_POSE = np.array(
    [
        [-0.6094, 0.5835, 0.8425, -1.0168, -0.1108, -0.4580, 1.0],
        [0.3214, 0.5644, 0.8009, -1.0180, -0.1802, 0.4129, 1.0],
    ]
).ravel()
