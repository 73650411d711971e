"""Between sensor_msgs' images and RGB arrays."""

import array
import io
import re

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from autohorizon_ros.errors import InputError

MAX_PIXELS = 8192 * 4320
DEPTH = re.compile(r"16UC1|32FC1|mono16|compressedDepth")

# Bytes per pixel, and where red, green and blue are among them.
ENCODINGS = {
    "rgb8": (3, slice(None)),
    "bgr8": (3, slice(None, None, -1)),
    "rgba8": (4, slice(3)),
    "bgra8": (4, slice(2, None, -1)),
    "mono8": (1, slice(None)),
}
# Two pixels share four bytes. Where Y, U and V of the first and of the second are among them.
YUYV, UYVY = [0, 1, 3, 2, 1, 3], [1, 0, 2, 3, 0, 2]
PAIRED = {"yuv422_yuy2": YUYV, "yuyv": YUYV, "yuv422": UYVY, "uyvy": UYVY}
# ITU-R BT.601 with studio swing, which is V4L2's default for cameras, and what OpenCV assumes.
BT601 = np.array([[1.164383, 0, 1.596027], [1.164383, -0.391762, -0.812968], [1.164383, 2.017232, 0]])
YUV_TO_RGB = tuple(np.column_stack([BT601, -BT601 @ [16, 128, 128]]).ravel())


def picture_of(image: Image | CompressedImage) -> NDArray[np.uint8]:
    """RGB, (height, width, 3). Where it can be, it is a view of the message's data."""
    encoding = image.format if isinstance(image, CompressedImage) else image.encoding
    if DEPTH.search(encoding):
        raise InputError(f"the encoding {encoding!r} is that of a depth image; use the camera's colour topic")
    if isinstance(image, CompressedImage):
        return _decompress(image)
    if encoding in PAIRED:
        pixels = _pixels(image, 2)
        if image.width % 2:
            raise InputError(f"a {encoding} picture cannot have the odd width of {image.width}")
        yuv = pixels.reshape(image.height, -1, 4).take(PAIRED[encoding], axis=2).reshape(image.height, -1, 3)
        return np.asarray(PIL.Image.fromarray(yuv).convert("RGB", YUV_TO_RGB))
    if encoding not in ENCODINGS:
        raise InputError(f"the encoding {encoding!r} is not one of {', '.join(ENCODINGS | PAIRED)}")
    size, colours = ENCODINGS[encoding]
    return np.broadcast_to(_pixels(image, size)[..., colours], (image.height, image.width, 3))


def image_of(picture: NDArray[np.uint8], header: Header) -> Image:
    height, width, _ = picture.shape
    data = array.array("B", picture.tobytes())
    return Image(header=header, height=height, width=width, encoding="rgb8", step=3 * width, data=data)


def _pixels(image: Image, size: int) -> NDArray[np.uint8]:
    height, width = image.height, image.width
    if not height * width or image.step < width * size or len(image.data) != height * image.step:
        raise InputError(f"{len(image.data)} bytes with step {image.step} are no {width} x {height} picture")
    return np.frombuffer(image.data, np.uint8).reshape(height, -1)[:, : width * size].reshape(height, width, size)


def _decompress(image: CompressedImage) -> NDArray[np.uint8]:
    try:
        file = PIL.Image.open(io.BytesIO(image.data), formats=("JPEG", "PNG"))
        if file.width * file.height > MAX_PIXELS or file.mode.startswith("I"):
            raise OSError(f"it is {file.width} x {file.height} in mode {file.mode}")
        picture = np.asarray(file.convert("RGB"))
    except (OSError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        cause = "it is neither JPEG nor PNG" if isinstance(error, PIL.UnidentifiedImageError) else error
        raise InputError(f"cannot decode the compressed picture: {cause}") from error
    # Some versions of image_transport hand RGB to an encoder that expects BGR, and say so.
    return picture[..., ::-1] if "compressed rgb" in image.format else picture
