"""The cameras of the station file."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from autohorizon_ros.schema import Schema
from autohorizon_ros.settings.names import Topic


class Capture(Schema):
    size: tuple[PositiveInt, PositiveInt] = (640, 480)  # width, height
    fps: PositiveInt = 30


class RealSense(Capture):
    # The driver's own documentation writes an underscore first, to keep the number from being read as one.
    serial: Annotated[str, Field(pattern=r"^_?[0-9a-f]{6,20}$")]


class UsbCam(Capture):
    device: Annotated[str, Field(pattern=r"^/")]
    pixel_format: Literal["yuyv", "uyvy", "mjpeg2rgb", "rgb8", "mono8"] = "yuyv"


class Camera(Schema):
    topic: Topic
    compressed: bool = False
    # Applied in this order.
    crop: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt] | None = None  # left, top, width, height
    rotate: Annotated[int, Field(ge=0, le=270, multiple_of=90)] = 0  # degrees, clockwise
    flip: Literal["none", "horizontal", "vertical"] = "none"
    # The driver to start, if any.
    realsense: RealSense | None = None
    usb_cam: UsbCam | None = None

    @model_validator(mode="after")
    def _one_driver(self) -> Self:
        if self.realsense and self.usb_cam:
            raise ValueError("give realsense or usb_cam, not both")
        return self

    @property
    def type_name(self) -> str:
        return f"sensor_msgs/msg/{'Compressed' * self.compressed}Image"

    @property
    def source(self) -> str | None:
        """The device, by a name that no other has."""
        if self.realsense:
            return self.realsense.serial.lstrip("_")
        return self.usb_cam.device if self.usb_cam else None
