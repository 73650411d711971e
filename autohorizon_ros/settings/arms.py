"""The arms of the station file, and the space in which they may move. Lengths are metres; z points up."""

from typing import Annotated, Literal, Self, TypeVar

from pydantic import BeforeValidator, Field, model_validator

from autohorizon_ros.schema import Schema

T = TypeVar("T")
Six = Annotated[tuple[T, ...], Field(min_length=6, max_length=6)]
Seven = Annotated[tuple[T, ...], Field(min_length=7, max_length=7)]
Metres = Annotated[float, Field(ge=-10, le=10)]  # a larger number is millimetres
Point = tuple[Metres, Metres, Metres]


def none_for(word: str) -> BeforeValidator:
    """For a key that has no safe default: leaving it out is an error, and doing without takes this word."""
    return BeforeValidator(lambda value: None if value == word else value)


class Can(Schema):
    channel: Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,14}$")]
    gripper: Literal["linear_4310", "linear_3507", "crank_4310", "flexible_4310"]
    gripper_limits: Annotated[tuple[float, float] | None, none_for("calibrate")]  # closed, open; rad of its motor

    @model_validator(mode="after")
    def _gripper_has_travel(self) -> Self:
        if self.gripper_limits and abs(self.gripper_limits[0] - self.gripper_limits[1]) < 0.5:
            raise ValueError("gripper_limits are the motor's angles in radians, closed and open, and lie far apart")
        return self


class Arm(Schema):
    joints: Seven[str]  # from the base outward, then the gripper
    base: Point
    yaw: Annotated[float, Field(ge=-6.3, le=6.3)]  # rad, anticlockwise; at 0 the arm faces along x
    start: Seven[float] | None = None
    park: Six[float] | None = None
    can: Can | None = None


class Box(Schema):
    min: Point
    max: Point

    @model_validator(mode="after")
    def _has_volume(self) -> Self:
        if any(low >= high for low, high in zip(self.min, self.max, strict=True)):
            raise ValueError("each coordinate of min must be below that of max")
        return self


class Workspace(Schema):
    table: Metres  # no part of an arm is sent below this height
    clearance: Annotated[float, Field(ge=0.005, le=0.5)]  # between the arms, and around the boxes
    keep_out: Annotated[dict[str, Box], Field(max_length=64)] = {}
