import numpy as np
import pytest
from sensor_msgs.msg import Image

from autohorizon_ros.control.sensors import Freshness, JointStates
from autohorizon_ros.errors import InputError
from autohorizon_ros.nodes.pictures import picture_of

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


@pytest.mark.parametrize(
    ("image", "error"), [(message("16UC1", RGB[..., :2]), "16UC1"), (message("rgba8", RGB), "no 5 x 3")]
)
def test_depth_and_short_images_are_refused(image, error):
    with pytest.raises(InputError, match=error):
        picture_of(image)
