"""Publishes a still picture for each camera of $RIG/station.yaml, at 30 Hz. $RIG/capped names one that is blank."""

import array
import io
import os
import sys
from pathlib import Path

import numpy as np
import PIL.Image
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header

from autohorizon_ros.nodes.base import Shell, run
from autohorizon_ros.nodes.pictures import image_of
from autohorizon_ros.settings.station import StationSettings

RIG = Path(os.environ["RIG"])


class Cameras(Shell):
    def __init__(self):
        super().__init__()
        capped = (RIG / "capped").read_text() if (RIG / "capped").exists() else ""
        self._frames = []
        for seed, (name, camera) in enumerate(StationSettings.read(RIG / "station.yaml").cameras.items()):
            tiles = np.random.default_rng(seed).integers(256, size=(6, 8, 3), dtype=np.uint8) * (name != capped)
            picture = tiles.repeat(80, axis=0).repeat(80, axis=1)
            frame = image_of(picture, Header())
            if camera.compressed:
                PIL.Image.fromarray(picture).save(file := io.BytesIO(), "JPEG")
                frame = CompressedImage(format="jpeg", data=array.array("B", file.getvalue()))
            self._frames.append((self.create_publisher(type(frame), camera.topic, 1), frame))
        self.create_timer(1 / 30, self._film)

    def _film(self):
        for publisher, frame in self._frames:
            frame.header.stamp = self.get_clock().now().to_msg()
            publisher.publish(frame)


run(Cameras, sys.argv)
