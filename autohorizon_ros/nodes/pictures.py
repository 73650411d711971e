"""Between sensor_msgs/Image and RGB arrays."""

import array

import numpy as np
from numpy.typing import NDArray
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from autohorizon_ros.errors import InputError

# Bytes per pixel, and where red, green and blue are among them.
ENCODINGS = {
    "rgb8": (3, slice(None)),
    "bgr8": (3, slice(None, None, -1)),
    "rgba8": (4, slice(3)),
    "bgra8": (4, slice(2, None, -1)),
    "mono8": (1, slice(None)),
}


def picture_of(image: Image) -> NDArray[np.uint8]:
    """An RGB view of the message's data, (height, width, 3). It costs no copy."""
    if image.encoding not in ENCODINGS:
        raise InputError(f"the encoding {image.encoding!r} is not one of {', '.join(ENCODINGS)}")
    size, colours = ENCODINGS[image.encoding]
    height, width = image.height, image.width
    if not height * width or image.step < width * size or len(image.data) != height * image.step:
        raise InputError(f"{len(image.data)} bytes with step {image.step} are no {width} x {height} picture")
    pixels = np.frombuffer(image.data, np.uint8).reshape(height, -1)[:, : width * size].reshape(height, width, size)
    return np.broadcast_to(pixels[..., colours], (height, width, 3))


def image_of(picture: NDArray[np.uint8], header: Header) -> Image:
    height, width, _ = picture.shape
    data = array.array("B", picture.tobytes())
    return Image(header=header, height=height, width=width, encoding="rgb8", step=3 * width, data=data)
