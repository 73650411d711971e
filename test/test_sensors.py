import io

import numpy as np
import PIL.Image
import pytest
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from autohorizon_ros.control.sensors import Freshness, JointStates
from autohorizon_ros.errors import InputError
from autohorizon_ros.nodes.feed import Feed
from autohorizon_ros.nodes.messages import stamp_of
from autohorizon_ros.nodes.pictures import image_of, picture_of
from autohorizon_ros.settings.cameras import Camera

RGB = np.random.default_rng(0).integers(256, size=(3, 5, 3), dtype=np.uint8)


def test_joints_are_matched_by_name_and_each_has_its_own_age():
    joints = JointStates(["a", "b", "c"])
    joints.update(10.0, 10.0, ["extra", "c", "a"], [9.0, 3.0, 1.0])
    assert "b is stale: nothing has arrived" in joints.problem(10.0, 0.2)
    joints.update(10.1, 10.1, ["b"], [2.0])
    assert (joints.problem(10.1, 0.2), joints.positions.tolist(), joints.stamp) == ("", [1, 2, 3], 10.0)
    assert "a is stale" in joints.problem(10.25, 0.2)


@pytest.mark.parametrize(
    ("stamp", "problem"),
    [
        (lambda now: 0.0, "zero"),
        (lambda now: 10.0, "do not advance"),
        (lambda now: now + 0.2, "0.20 s ahead"),
        (lambda now: now - 0.2, "nothing newer"),
    ],
)
def test_a_stream_with_bad_stamps_is_never_fresh(stamp, problem):
    freshness = Freshness()
    for now in np.arange(10, 11, 0.01):
        freshness.accept(now, stamp(now))
    assert problem in freshness.problem(now, 0.15)


def test_data_is_not_fresh_after_the_clock_jumps_back():
    freshness = Freshness()
    freshness.accept(10.0, 10.0)
    assert freshness.problem(5.0, 0.2)
    assert freshness.problem(10.1, 0.2), "nor when the old time comes round again"
    assert freshness.accept(6.0, 6.0)


def message(encoding, pixels, padding=0):
    rows = np.pad(pixels.reshape(3, -1), ((0, 0), (0, padding)))
    return Image(height=3, width=5, encoding=encoding, step=rows.shape[1], data=rows.tobytes())


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(
    ("encoding", "order"), [("rgb8", "012"), ("bgr8", "210"), ("rgba8", "0120"), ("bgra8", "2101")]
)
def test_every_colour_encoding_gives_the_same_picture(encoding, order, padding):
    np.testing.assert_array_equal(picture_of(message(encoding, RGB[..., list(map(int, order))], padding)), RGB)


def test_grey_fills_all_three_colours():
    np.testing.assert_array_equal(picture_of(message("mono8", RGB[..., 0])), RGB[..., [0, 0, 0]])


# ITU-R BT.601's 100% colour bars: white, red, green, blue and black.
BARS = np.array([[255, 255, 255], [255, 0, 0], [0, 255, 0], [0, 0, 255], [0, 0, 0]], np.uint8)
BARS_YUV = np.array([[235, 128, 128], [81, 90, 240], [145, 54, 34], [41, 240, 110], [16, 128, 128]], np.uint8)


@pytest.mark.parametrize("padding", [0, 4])
@pytest.mark.parametrize(("encoding", "order"), [("yuv422_yuy2", [0, 1, 0, 2]), ("yuv422", [1, 0, 2, 0])])
def test_packed_yuv_gives_the_standards_colours(encoding, order, padding):
    image = message(encoding, np.tile(BARS_YUV[:, order], (3, 1, 1)), padding)
    image.width = 10
    np.testing.assert_allclose(picture_of(image), np.tile(BARS.repeat(2, axis=0), (3, 1, 1)).astype(int), atol=1)


def compressed(picture, kind="JPEG", label="jpeg", length=None):
    PIL.Image.fromarray(picture).save(file := io.BytesIO(), kind, quality=98, subsampling=0)
    return CompressedImage(format=label, data=file.getvalue()[:length])


@pytest.mark.parametrize(
    ("kind", "label", "order"),
    [("JPEG", "jpeg", 1), ("PNG", "rgb8; png compressed bgr8", 1), ("JPEG", "rgb8; jpeg compressed rgb8", -1)],
)
def test_a_compressed_picture_has_the_same_colours(kind, label, order):
    picture = np.tile(BARS.repeat(8, axis=0), (8, 1, 1))
    np.testing.assert_allclose(picture_of(compressed(picture[..., ::order], kind, label)), picture.astype(int), atol=2)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"crop": (1, 1, 3, 2)}, RGB[1:, 1:4]),
        ({"rotate": 90}, RGB[::-1].swapaxes(0, 1)),
        ({"rotate": 180}, RGB[::-1, ::-1]),
        ({"flip": "horizontal"}, RGB[:, ::-1]),
        ({"crop": (0, 0, 4, 2), "rotate": 270, "flip": "vertical"}, RGB[:2, :4].swapaxes(0, 1)),
    ],
)
def test_a_picture_is_cropped_then_rotated_clockwise_then_flipped(options, expected):
    feed = Feed("top", Camera(topic="top", **options))
    feed.accept(1.0, image_of(RGB, Header(stamp=stamp_of(1.0))))
    np.testing.assert_array_equal(feed.picture(), expected)


def test_a_camera_is_a_problem_for_as_long_as_its_frames_are_unusable():
    feed = Feed("top", Camera(topic="top", crop=(0, 0, 5, 3)))
    feed.accept(1.0, image_of(RGB[:2], Header(stamp=stamp_of(1.0))))
    assert feed.problem(1.0, 1) == "camera top: the crop reaches beyond the picture's 5 x 2"
    feed.accept(1.1, image_of(RGB, Header(stamp=stamp_of(1.1))))
    assert not feed.problem(1.1, 1)


@pytest.mark.parametrize(
    ("image", "error"),
    [
        (message("16UC1", RGB[..., :2]), "'16UC1' is that of a depth image"),
        (compressed(RGB, label="16UC1; compressedDepth png"), "depth image"),
        (message("bayer_rggb8", RGB[..., 0]), "'bayer_rggb8' is not one of"),
        (message("rgba8", RGB), "no 5 x 3"),
        (compressed(RGB, length=-30), "truncated"),
        (compressed(RGB, "BMP"), "neither JPEG nor PNG"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_depth_and_short_images_are_refused(image, error):
    with pytest.raises(InputError, match=error):
        picture_of(image)
