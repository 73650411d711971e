"""The station file: joints, controllers, cameras and limits."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from autohorizon_ros.control.moves import longest_ramp
from autohorizon_ros.control.robot import Limits, Timing, Vector
from autohorizon_ros.schema import Schema
from autohorizon_ros.settings import CONFIG
from autohorizon_ros.settings.arms import Arm, Workspace, none_for
from autohorizon_ros.settings.cameras import Camera
from autohorizon_ros.settings.files import read_yaml
from autohorizon_ros.settings.names import Topic

SIMULATED_STATION = CONFIG / "station.yaml"

MAX_JOINTS = 64  # YAML aliases could otherwise multiply a small file into millions of entries


class Joint(Schema):
    range: tuple[float, float]
    velocity: PositiveFloat
    acceleration: PositiveFloat
    jerk: PositiveFloat
    max_gap: PositiveFloat
    max_excursion: NonNegativeFloat
    # All of the above is in the policy's units. Controllers and joint states have offset + scale * that.
    scale: float = 1.0
    offset: float = 0.0

    @model_validator(mode="after")
    def _range_ascends(self) -> Self:
        if self.range[0] >= self.range[1]:
            raise ValueError("range must be [lower, upper], with lower below upper")
        if self.scale == 0:
            raise ValueError("scale must not be zero")
        return self


class Controller(Schema):
    topic: Topic
    joints: Annotated[tuple[str, ...], Field(min_length=1, max_length=MAX_JOINTS)]
    interface: Literal["trajectory", "point", "array"] = "trajectory"

    @property
    def type_name(self) -> str:
        return "std_msgs/msg/Float64MultiArray" if self.interface == "array" else "trajectory_msgs/msg/JointTrajectory"


class StationSettings(Schema):
    joints: Annotated[dict[str, Joint], Field(min_length=1, max_length=MAX_JOINTS)]  # in the policy's order
    controllers: Annotated[tuple[Controller, ...], Field(max_length=MAX_JOINTS)]
    cameras: dict[str, Camera]
    arms: Annotated[dict[str, Arm], Field(max_length=8)] = {}
    workspace: Annotated[Workspace | None, none_for("none")] = None
    joint_states: Topic = "joint_states"
    speed_scale: Annotated[float, Field(ge=0.05, le=1)] = 1.0
    point_period: Annotated[float, Field(ge=0.005, le=0.05)] = 0.02
    delivery_margin: Annotated[float, Field(gt=0, le=1)] = 0.05
    max_state_age: Annotated[float, Field(gt=0, le=5)] = 0.25
    max_frame_age: Annotated[float, Field(gt=0, le=5)] = 0.3
    max_frame_skew: Annotated[float, Field(gt=0, le=5)] = 0.1
    policy_grace: Annotated[float, Field(gt=0, le=600)] = 1.0

    @model_validator(mode="after")
    def _each_joint_has_one_controller(self) -> Self:
        driven = [joint for controller in self.controllers for joint in controller.joints]
        for joint in (*driven, *self.joints):
            if joint not in self.joints:
                raise ValueError(f"a controller lists {joint!r}, which is not under joints")
            if driven.count(joint) != 1:
                raise ValueError(f"joint {joint!r} must be in one controller, but is in {driven.count(joint)}")
        topics = [self.joint_states, *(c.topic for c in self.controllers), *(c.topic for c in self.cameras.values())]
        _require_distinct("topic", topics)
        _require_distinct("camera", filter(None, (camera.source for camera in self.cameras.values())))
        return self

    @model_validator(mode="after")
    def _arms_fit_the_joints(self) -> Self:
        if self.workspace and not self.arms:
            raise ValueError("a workspace needs `arms`, which say where they stand")
        _require_distinct("joint", (joint for arm in self.arms.values() for joint in arm.joints))
        _require_distinct("channel", (arm.can.channel for arm in self.arms.values() if arm.can))
        grippers = dict(zip(self.joints, self.limits.grippers, strict=True))
        for name, arm in self.arms.items():
            for joint in arm.joints:
                if joint not in self.joints:
                    raise ValueError(f"arm {name!r} lists {joint!r}, which is not under joints")
                if grippers[joint] != (joint == arm.joints[-1]):
                    raise ValueError(f"{joint!r}: max_gap must span a gripper's range, and no other joint's")
            for key in ("start", "park"):
                for joint, value in zip(arm.joints, getattr(arm, key) or (), strict=False):
                    if not self.joints[joint].range[0] <= value <= self.joints[joint].range[1]:
                        raise ValueError(f"arm {name!r}: {key} has {joint!r} at {value:g}, outside its range")
        if self.arms and (loose := set(self.joints).difference(*(arm.joints for arm in self.arms.values()))):
            raise ValueError(f"joint {min(loose)!r} is in none of the arms")
        return self

    @classmethod
    def read(cls, file: Path) -> Self:
        return cls.parse(read_yaml(file), str(file))

    def columns(self, joints: Iterable[str]) -> list[int]:
        return list(map(list(self.joints).index, joints))

    def pose(self, key: Literal["start", "park"]) -> Vector:
        """NaN for the joints that have none."""
        given = {j: v for arm in self.arms.values() for j, v in zip(arm.joints, getattr(arm, key) or (), strict=False)}
        return np.array([given.get(joint, np.nan) for joint in self.joints])

    @property
    def parking_seconds(self) -> float:
        """At most: the way can lead through the start pose."""
        return 2 * longest_ramp(self.limits, self.timing) + 2 if any(arm.park for arm in self.arms.values()) else 0.0

    @property
    def limits(self) -> Limits:
        columns = [
            (*j.range, j.velocity, j.acceleration, j.jerk, j.max_gap, j.max_excursion) for j in self.joints.values()
        ]
        return Limits(tuple(self.joints), *np.array(columns).T)

    @property
    def timing(self) -> Timing:
        return Timing(self.point_period, self.delivery_margin, self.speed_scale, self.max_state_age, self.policy_grace)


def _require_distinct(kind: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise ValueError(f"{kind} {name!r} is used twice")
