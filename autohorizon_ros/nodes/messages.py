"""Between ROS messages and the values of the control code."""

import array
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from numpy.typing import ArrayLike
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

import autohorizon_ros.msg as msg
from autohorizon_ros.control.exchange import Chunk, PolicyTraits, Request
from autohorizon_ros.control.plan import Plan
from autohorizon_ros.control.timeline import Trajectory
from autohorizon_ros.horizon import Horizon
from autohorizon_ros.settings.station import Joint
from autohorizon_ros.stamps import seconds_of, split_seconds
from autohorizon_ros.station.follower import Point


def stamp_of(seconds: float) -> Time:
    return Time(**split_seconds(seconds))


def packed(values: ArrayLike, code: str = "d") -> "array.array[float]":
    """rclpy takes an array.array as it is, but checks any other sequence element by element."""
    return array.array(code, np.asarray(values, code).tobytes())


def type_named(name: str) -> Any:
    package, _, kind = name.rpartition("/")
    return getattr(import_module(package.replace("/", ".")), kind)


def positions_of(state: JointState, joints: Mapping[str, Joint]) -> list[float]:
    """In the policy's units."""
    return [
        (position - joint.offset) / joint.scale if (joint := joints.get(name)) else position
        for name, position in zip(state.name, state.position, strict=False)
    ]


def traits_of(info: msg.PolicyInfo) -> PolicyTraits:
    return PolicyTraits(info.horizon, info.rate, info.joints, "consensus" in info.sampling_modes, info.latency)


def points_of(message: JointTrajectory) -> list[Point]:
    return [
        Point(seconds_of(p.time_from_start), p.positions, p.velocities, p.accelerations, p.effort)
        for p in message.points
    ]


def request_message(request: Request, now: float, strategy: str, joints: Sequence[str]) -> msg.ChunkRequest:
    return msg.ChunkRequest(
        stamp=stamp_of(now),
        id=request.id,
        not_before=stamp_of(request.not_before),
        strategy=strategy,
        prompt=request.prompt,
        joint_names=joints,
        state=packed(request.state),
        previous=packed(request.previous),
        delay=request.delay,
    )


def chunk_message(chunk: Chunk) -> msg.ActionChunk:
    rows, joints = chunk.actions.shape
    message = msg.ActionChunk(rows=rows, joints=joints, actions=packed(chunk.actions))
    if (horizon := chunk.horizon) is not None:
        message.horizon = msg.HorizonInfo(
            method=horizon.method,
            execution_steps=horizon.steps,
            forward_horizon=horizon.forward,
            backward_horizon=horizon.backward,
            attention_step=horizon.attention_step,
            setting_names=list(horizon.settings),
            setting_values=packed(list(horizon.settings.values())),
            official=horizon.official,
            upstream_commit=horizon.upstream_commit,
        )
    if chunk.attention is not None:
        message.attention = packed(chunk.attention, "f")
    if chunk.disagreement is not None:
        message.disagreement = packed(chunk.disagreement, "f")
    return message


def reply_of(message: msg.ActionChunk) -> Chunk | str:
    """What the executor needs of a chunk, or why there is none."""
    if message.error:
        return str(message.error)
    if len(message.actions) != message.rows * message.joints:
        return f"its chunk has {len(message.actions)} values for {message.rows} rows of {message.joints} joints"
    info = message.horizon
    horizon = Horizon(info.execution_steps, info.method, official=info.official) if info.method else None
    return Chunk(np.array(message.actions).reshape(message.rows, message.joints), horizon)


def plan_message(plan: Plan, joints: Sequence[str]) -> msg.MotionPlan:
    return msg.MotionPlan(
        request_id=plan.request_id,
        start=stamp_of(plan.start),
        period=plan.period,
        row_rate=plan.row_rate,
        joint_names=joints,
        rows=packed(plan.rows),
        selected=plan.selected,
        overridden=plan.overridden,
        clock=packed(plan.clock),
        deviation=packed(plan.deviation),
    )


class TrajectoryMessages:
    """The part of each trajectory for one controller, whose `joints` are in these `columns`.

    Making the points would take most of the time, so one message is filled anew. It must be published at once.
    """

    def __init__(self, joints: Sequence[str], columns: list[int]) -> None:
        self._message, self._columns = JointTrajectory(joint_names=joints), columns
        self._points: list[JointTrajectoryPoint] = []
        self._fields: list[memoryview] = []  # three for each point

    def __call__(self, trajectory: Trajectory) -> JointTrajectory:
        """All trajectories have the same period."""
        table = np.stack([trajectory.positions, trajectory.velocities, trajectory.accelerations], axis=1)
        for index in range(len(self._points), len(table)):
            point = JointTrajectoryPoint(time_from_start=Duration(**split_seconds(index * trajectory.period)))
            for values in (point.positions, point.velocities, point.accelerations):
                values.extend([0.0] * len(self._columns))
                self._fields.append(memoryview(values))
            self._points.append(point)
        flat, width = table[..., self._columns].ravel().data, len(self._columns)
        for field, start in zip(self._fields, range(0, len(flat), width), strict=False):
            field[:] = flat[start : start + width]
        self._message.header.stamp = stamp_of(trajectory.start)
        self._message.points.clear()
        self._message.points.extend(self._points[: len(table)])
        return self._message
