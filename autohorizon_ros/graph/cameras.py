"""The processes of the camera drivers that a station file asks for."""

import re
from pathlib import Path

from autohorizon_ros.errors import InputError
from autohorizon_ros.graph.process import Process, absolute, program_of
from autohorizon_ros.settings.cameras import Camera, RealSense, UsbCam
from autohorizon_ros.settings.station import StationSettings


def camera_processes(station: StationSettings, namespace: str) -> list[Process]:
    return [_process(name, camera, namespace) for name, camera in station.cameras.items() if camera.source]


def _process(name: str, camera: Camera, namespace: str) -> Process:
    node = "camera_" + re.sub(r"[^A-Za-z0-9]+", "_", name)
    if camera.realsense:
        program, parameters = _program("realsense2_camera", "node"), _realsense(node, camera.realsense)
        images = ["~/color/image_raw", "~/color/image_rect_raw"]  # older drivers use the second for the D405
    else:
        assert camera.usb_cam is not None
        program, parameters = _program("usb_cam", "node_exe"), _usb_cam(node, camera.usb_cam)
        images = ["image_raw"]
    topic = absolute(camera.topic, namespace)
    remappings = {"__node": node} | {image + "/compressed" * camera.compressed: topic for image in images}
    # A namespace of its own keeps its other topics apart from those of the other cameras.
    return Process(node, parameters, absolute(node, namespace), program, own=[], remappings=remappings)


def _realsense(node: str, settings: RealSense) -> dict[str, object]:
    profile = "{}x{}x{}".format(*settings.size, settings.fps)
    return {
        "camera_name": node,
        "serial_no": settings.serial,
        "rgb_camera.color_profile": profile,
        "depth_module.color_profile": profile,  # the D405's colour comes from its depth module
        **{f"enable_{stream}": False for stream in ("depth", "infra", "infra1", "infra2", "gyro", "accel")},
        "enable_color": True,
    }


def _usb_cam(node: str, settings: UsbCam) -> dict[str, object]:
    if not Path(settings.device).exists():
        raise InputError(f"there is no camera at {settings.device}; `ls /dev/v4l/by-id` lists those plugged in")
    return {
        "camera_name": node,
        "frame_id": node,
        "video_device": settings.device,
        "image_width": settings.size[0],
        "image_height": settings.size[1],
        "framerate": float(settings.fps),
        "pixel_format": settings.pixel_format,
        "brightness": -1,  # leaves it alone; usb_cam's default sets 50, and so changes what the policy sees
    }


def _program(package: str, suffix: str) -> str:
    return program_of(package, f"{package}_{suffix}", "the station file")
