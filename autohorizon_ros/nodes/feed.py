"""One camera's newest frame."""

import numpy as np
from numpy.typing import NDArray
from sensor_msgs.msg import CompressedImage, Image

from autohorizon_ros.control.checks import Finding
from autohorizon_ros.control.sensors import Freshness
from autohorizon_ros.errors import InputError
from autohorizon_ros.nodes.pictures import picture_of
from autohorizon_ros.settings.cameras import Camera
from autohorizon_ros.stamps import seconds_of

BLANK = 2.0  # grey levels of standard deviation


class Feed:
    def __init__(self, name: str, camera: Camera) -> None:
        self._name, self._camera = name, camera
        self._unreadable = ""
        self._proven = False  # frames are decoded unasked only until one has been readable
        self.freshness = Freshness()

    def accept(self, now: float, frame: Image | CompressedImage) -> bool:
        if fresh := self.freshness.accept(now, seconds_of(frame.header.stamp)):
            self.frame = frame
            if not self._proven:
                self.picture()
        return fresh

    def picture(self) -> NDArray[np.uint8] | None:
        """Cropped, rotated and flipped. If there is none, `problem` says why."""
        try:
            picture = self._oriented(picture_of(self.frame))
        except InputError as error:
            self._proven, self._unreadable = False, f"camera {self._name}: {error}"
            return None
        self._proven, self._unreadable = True, ""
        return picture

    def problem(self, now: float, max_age: float) -> str:
        if problem := self.freshness.problem(now, max_age):
            return f"camera {self._name} ({self._camera.topic}) is stale: {problem}"
        return self._unreadable

    def finding(self, picture: NDArray[np.uint8], max_skew: float) -> Finding:
        name, rate = f"camera {self._name}", self.freshness.rate
        text = (
            f"{name}: {picture.shape[1]} x {picture.shape[0]} at {rate:.0f} Hz, {self.freshness.lag * 1e3:.0f} ms old"
        )
        if rate * max_skew < 1:
            remedy = f"it needs {1 / max_skew:g} Hz; if frames are lost, give its driver config/large_images.xml"
            return Finding(name, text, remedy)
        if picture[::8, ::8].std(axis=(0, 1)).max() < BLANK:
            return Finding(name, f"{text}, but blank", "take off the lens cap, and check the light and the exposure")
        return Finding(name, text)

    def _oriented(self, picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
        if self._camera.crop:
            left, top, width, height = self._camera.crop
            if top + height > picture.shape[0] or left + width > picture.shape[1]:
                raise InputError(f"the crop reaches beyond the picture's {picture.shape[1]} x {picture.shape[0]}")
            picture = picture[top : top + height, left : left + width]
        picture = np.rot90(picture, -self._camera.rotate // 90)
        return np.flip(picture, {"none": (), "horizontal": (1,), "vertical": (0,)}[self._camera.flip])
