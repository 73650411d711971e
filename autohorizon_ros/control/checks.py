"""The passive checks. Arming runs them, and `autohorizon check` shows them."""

from typing import NamedTuple

import numpy as np

from autohorizon_ros.control import faults
from autohorizon_ros.control.robot import Limits, Timing, Vector
from autohorizon_ros.control.sensors import JointStates
from autohorizon_ros.control.timeline import TRANSIT_SHARE

SAMPLES_PER_AGE = 4  # a sensor must report this often within its greatest age, or jitter would look like a fault
UNUSUAL = 1.0  # rad beyond the training data's percentiles
GRIPPER_SLACK = 0.1  # of its range

UNITS = "set the joint's `scale` and `offset` in the station file, so that it reads as in the training data"


class Finding(NamedTuple):
    """`text` is what was seen. Only a failure has a remedy."""

    name: str
    text: str
    remedy: str = ""


class Statistics(NamedTuple):
    """The 1st and 99th percentile of each joint in the training data."""

    low: Vector
    high: Vector


def joint_states(now: float, joints: JointStates, limits: Limits, timing: Timing) -> Finding:
    name = "joint states"
    if problem := joints.problem(now, timing.max_state_age):
        heard = f" (heard: {', '.join(sorted(joints.others))})" if joints.others else ""
        return Finding(
            name, problem, f"check the driver's clock, the topic `joint_states` and the joints' names{heard}"
        )
    try:  # in the wrong unit, even holding the measured pose would be a lunge
        faults.check_range("the joint state", joints.positions[None], limits)
    except faults.Fault as fault:
        return Finding(name, str(fault), UNITS)
    return Finding(name, f"all {len(limits.names)} are fresh and in range")


def state_rate(joints: JointStates, timing: Timing) -> Finding:
    name, slowest = min(joints.streams.items(), key=lambda item: item[1].rate)
    needed = SAMPLES_PER_AGE / timing.max_state_age
    remedy = f"publish joint states at {needed:g} Hz or more, or raise max_state_age" if slowest.rate < needed else ""
    return Finding("joint state rate", f"{slowest.rate:.0f} Hz at the slowest, {name}", remedy)


def clocks(joints: JointStates, timing: Timing) -> Finding:
    """Trajectories have absolute stamps, so the controller's clock must agree with ours."""
    name, worst = max(joints.streams.items(), key=lambda item: abs(item[1].lag))
    agree = -TRANSIT_SHARE * timing.margin <= worst.lag <= timing.margin
    remedy = "" if agree else "synchronise the machines' clocks with chrony or PTP, and use one `use_sim_time`"
    side = "behind" if worst.lag >= 0 else "ahead of"
    return Finding("clocks", f"the stamps of {name} are {abs(worst.lag) * 1000:.0f} ms {side} this machine", remedy)


def units(statistics: Statistics, limits: Limits) -> Finding:
    """Training data that the station could not have produced was in other units."""
    try:
        faults.check_range("the policy's training data", np.array(statistics), limits)
    except faults.Fault as fault:
        return Finding("units", str(fault), f"{UNITS}, and give its range and limits in that unit")
    return Finding("units", "the policy's training data lies within the joints' ranges")


def grippers(measured: Vector, statistics: Statistics | None, limits: Limits) -> Finding:
    """A gripper in metres, or a reversed one, reads as closed. Only an open one can be told from those."""
    low, high = statistics or (limits.lower, limits.upper)
    slack = GRIPPER_SLACK * (limits.upper - limits.lower)
    for joint in np.flatnonzero(limits.grippers & ((measured < (low + high) / 2 - slack) | (measured > high + slack))):
        text = f"{limits.names[joint]} reads {measured[joint]:.4f}, where the policy takes {high[joint]:.2f} for open"
        remedy = f"open it before arming; if it is open, calibrate `gripper_limits`, or for robot:=external {UNITS}"
        return Finding("grippers", text, remedy)
    return Finding("grippers", "they read as open")


def familiar_pose(measured: Vector, statistics: Statistics, limits: Limits) -> Finding:
    low, high = statistics
    for joint in np.flatnonzero((measured < low - UNUSUAL) | (measured > high + UNUSUAL)):
        text = f"{limits.names[joint]} is at {measured[joint]:.2f}, and the policy knows {low[joint]:.2f} to"
        return Finding("pose", f"{text} {high[joint]:.2f}", f"ramp to the start pose; if it is there, {UNITS}")
    return Finding("pose", "it is near the training data")
