"""What a real robot's files and arguments must say, and the processes that follow from them."""

import shutil
import sys

import numpy as np
import pytest
import rclpy
from bench import station_of
from rclpy.signals import SignalHandlerOptions
from rig import CAN, external_station, prepare, yam_station

from autohorizon_ros.analysis.response import judge_response
from autohorizon_ros.errors import InputError
from autohorizon_ros.graph import cameras
from autohorizon_ros.graph.dds import PROFILE_VARIABLE, isolated_environment
from autohorizon_ros.graph.description import describe
from autohorizon_ros.settings import BUNDLED, CONFIG
from autohorizon_ros.settings.arguments import Arguments
from autohorizon_ros.settings.station import SIMULATED_STATION

YAM = yam_station()
WITH_CAMERAS = YAM.replace("top/image_raw}", "top/image_raw, realsense: {serial: 001622070380}}").replace(
    "left_wrist/image_raw}", "/wrist/jpeg, compressed: true, usb_cam: {device: /dev/null, size: [320, 240], fps: 60}}"
)


@pytest.fixture
def graph(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def described(robot, station, *words, without=None):
        usual = [word for word in prepare(tmp_path, robot, station) if word.partition(":=")[0] != without]
        return describe(Arguments.from_words([*usual, *words]))

    return described


@pytest.mark.parametrize("name", ["station", "checkpoint", "prompt"])
def test_a_real_robot_has_no_default_for(graph, name):
    with pytest.raises(InputError, match=f"robot:=yam needs {name}:="):
        graph("yam", YAM, without=name)


@pytest.mark.parametrize("name", ["plain", "moh"])
def test_a_bundled_policy_is_refused_even_as_a_copy(graph, tmp_path, name):
    shutil.copytree(BUNDLED / name, tmp_path / "mine")
    with pytest.raises(InputError, match="knows only the simulation"):
        graph("yam", YAM, "checkpoint:=mine")


@pytest.mark.parametrize(
    ("robot", "station", "message"),
    [
        ("yam", SIMULATED_STATION.read_text(), "needs workspace, arms.left.can"),
        ("yam", (CONFIG / "yam.example.yaml").read_text(), "serial.*SERIAL"),
        ("yam", YAM.replace("[3.1, -3.4]", "CHOOSE"), "gripper_limits"),
        ("yam", YAM.replace("[3.1, -3.4]", "[0, 0.0475]"), "motor's angles"),
        ("yam", YAM.replace("speed_scale: 1", ""), "needs speed_scale"),
        ("yam", YAM.replace(f"    can: {{channel: {CAN['right']}", "#"), "needs arms.right.can"),
        ("yam", YAM.replace(CAN["right"], CAN["left"]), "channel 'left.*' is used twice"),
        ("yam", YAM.replace("0, 0.305, 0", "0, 305, 0"), "arms.left.base.1"),
        ("yam", YAM.replace("-0.6094", "-34.9"), "start has 'left_joint1' at -34.9"),
        ("yam", YAM.replace("max_gap: 1.5", "max_gap: 0.6"), "max_gap must span a gripper's range"),
        ("yam", YAM.replace("max_excursion: 0.5", "max_excursion: 0.5, scale: 2"), "only robot:=external"),
        ("yam", YAM.replace("[-0.15, 0.04, 1.0]", "[-0.35, 0.04, 1.0]"), "min must be below"),
        ("yam", WITH_CAMERAS.replace("001622070380", "1.62207E+09"), "serial"),
        ("yam", WITH_CAMERAS, "apt-get install ros-jazzy-realsense2-camera"),
        ("external", external_station().replace("    interface: array\n", ""), "interface of controller /gripper"),
        ("external", external_station().replace("rotate: 180", "rotate: 45"), "multiple of 90"),
        ("external", external_station().replace("scale: -0.0475", "scale: 0"), "must not be zero"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_a_station_that_is_incomplete_or_implausible_is_refused(graph, robot, station, message):
    with pytest.raises(InputError, match=message):
        graph(robot, station)


def test_the_workspace_and_the_gripper_limits_can_be_waived_by_a_word():
    text = YAM[: YAM.index("workspace:\n")] + "workspace: none\n" + YAM[YAM.index("speed_scale") :]
    station = station_of(text.replace("[3.1, -3.4]", "calibrate"))
    assert (station.workspace, station.arms["left"].can.gripper_limits) == (None, None)


def test_a_real_run_keeps_the_users_domain_and_profile_or_brings_one_for_large_images(graph, monkeypatch):
    monkeypatch.delenv(PROFILE_VARIABLE, raising=False)
    assert graph("yam", YAM).environment == {PROFILE_VARIABLE: str((CONFIG / "large_images.xml").resolve())}
    monkeypatch.setenv(PROFILE_VARIABLE, "mine.xml")
    assert graph("yam", YAM).environment == {}


def test_rcl_reads_the_camera_drivers_command_lines_as_meant(graph, monkeypatch):
    monkeypatch.setattr(cameras, "_program", lambda *_: sys.executable)
    for name, value in isolated_environment().items():
        monkeypatch.setenv(name, value)
    realsense, usb_cam = (p for p in graph("yam", WITH_CAMERAS, "namespace:=lab").processes if p.own == [])
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        first, second = (
            rclpy.create_node("camera", cli_args=p.arguments, automatically_declare_parameters_from_overrides=True)
            for p in (realsense, usb_cam)
        )
        assert first.get_parameter("serial_no").value == "001622070380"
        assert first.get_parameter("rgb_camera.color_profile").value == "640x480x30"
        for topic in ("~/color/image_raw", "~/color/image_rect_raw"):
            assert first.resolve_topic_name(topic) == "/lab/top/image_raw"
        assert second.resolve_topic_name("image_raw/compressed") == "/wrist/jpeg"
        assert second.resolve_topic_name("camera_info") == "/lab/camera_left_wrist/camera_info"
        assert repr([second.get_parameter(name).value for name in ("framerate", "image_width")]) == "[60.0, 320]"
    finally:
        rclpy.shutdown()


@pytest.mark.parametrize(
    ("gain", "lag", "text", "passes"),
    [
        (1, 0.06, "100% of the move, 60 ms late", True),
        (-1, 0.06, "wrong way", False),
        (0, 0, "0% of the move", False),
        (2, 0, "200% of the move", False),
        (1, -0.2, "200 ms early", False),
        (1, 0.45, "450 ms late", False),
    ],
)
def test_the_small_move_reveals_direction_size_and_timing(gain, lag, text, passes):
    def bump(times):
        return 0.1 * np.sin(np.pi * (times - 2).clip(0, 1)) ** 2

    times, stamps = np.arange(0, 6, 0.02), np.arange(0, 6, 0.01)
    finding = judge_response("elbow", times, 1 + bump(times), np.column_stack([stamps, 1 + gain * bump(stamps - lag)]))
    assert (text in finding.text, not finding.remedy) == (True, passes), finding
