"""The station file: joints, controllers, cameras and limits."""

from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from autohorizon_ros.control.robot import Limits, Timing
from autohorizon_ros.schema import Schema
from autohorizon_ros.settings import CONFIG
from autohorizon_ros.settings.files import read_yaml

SIMULATED_STATION = CONFIG / "station.yaml"

MAX_JOINTS = 64  # YAML aliases could otherwise multiply a small file into millions of entries
NAME = r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*"
Topic = Annotated[str, Field(pattern=rf"^/?{NAME}(/{NAME})*$", max_length=200)]


class Joint(Schema):
    range: tuple[float, float]
    velocity: PositiveFloat
    acceleration: PositiveFloat
    jerk: PositiveFloat
    max_gap: PositiveFloat
    max_excursion: NonNegativeFloat

    @model_validator(mode="after")
    def _range_ascends(self) -> Self:
        if self.range[0] >= self.range[1]:
            raise ValueError("range must be [lower, upper], with lower below upper")
        return self


class Controller(Schema):
    topic: Topic
    joints: Annotated[tuple[str, ...], Field(min_length=1, max_length=MAX_JOINTS)]


class Camera(Schema):
    topic: Topic


class StationSettings(Schema):
    joints: Annotated[dict[str, Joint], Field(min_length=1, max_length=MAX_JOINTS)]  # in the policy's order
    controllers: Annotated[tuple[Controller, ...], Field(max_length=MAX_JOINTS)]
    cameras: dict[str, Camera]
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
        if repeated := {topic for topic in topics if topics.count(topic) > 1}:
            raise ValueError(f"topic {min(repeated)!r} is used twice")
        return self

    @classmethod
    def read(cls, file: Path) -> Self:
        return cls.parse(read_yaml(file), str(file))

    @property
    def limits(self) -> Limits:
        columns = [
            (*j.range, j.velocity, j.acceleration, j.jerk, j.max_gap, j.max_excursion) for j in self.joints.values()
        ]
        return Limits(tuple(self.joints), *np.array(columns).T)

    @property
    def timing(self) -> Timing:
        return Timing(self.point_period, self.delivery_margin, self.speed_scale, self.max_state_age, self.policy_grace)
