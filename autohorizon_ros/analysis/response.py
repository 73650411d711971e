"""How a joint followed the preflight's small move."""

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.control.checks import Finding
from autohorizon_ros.control.robot import Vector

LAGS = np.arange(-0.4, 0.6, 0.005)  # s that are tried
MOST_LAG = 0.3  # s; the YAM's wrist lags by 0.15
MOST_LEAD = 0.02  # s
GAINS = (0.5, 1.5)


def judge_response(joint: str, times: Vector, command: Vector, samples: NDArray[np.float64]) -> Finding:
    """`samples` is (count, 2): stamp and position. The measurement is fitted as a scaled and delayed command."""
    stamps, measured = samples[:, 0], samples[:, 1] - samples[:, 1].mean()
    delayed = np.array([np.interp(stamps - lag, times, command) for lag in LAGS])
    delayed -= delayed.mean(axis=1, keepdims=True)
    gains = delayed @ measured / (delayed**2).sum(axis=1)
    best = (gains * (delayed @ measured)).argmax()  # the least residual
    gain, lag, name = gains[best], LAGS[best], f"move {joint}"
    if gain < -GAINS[0]:
        return Finding(name, "it went the wrong way", "its command and its state differ in sign; mend the controller")
    if not GAINS[0] <= gain <= GAINS[1]:
        remedy = "check that its controller is active, lists the joints in this order, and uses the state's unit"
        return Finding(name, f"it made {max(gain, 0):.0%} of the move", remedy)
    text = f"it made {gain:.0%} of the move, {abs(lag) * 1000:.0f} ms {'late' if lag >= 0 else 'early'}"
    in_time = -MOST_LEAD <= lag <= MOST_LAG
    return Finding(name, text, "" if in_time else "synchronise the controller's clock, and check its gains and filters")
