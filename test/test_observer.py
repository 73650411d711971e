"""The observer in its own process, with this test as cameras, policy and executor."""

import os
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from std_msgs.msg import Header, String

from autohorizon_ros import msg, topics
from autohorizon_ros.graph.dds import isolated_environment
from autohorizon_ros.graph.process import Process
from autohorizon_ros.nodes.base import CONVERSATION, LATCHED
from autohorizon_ros.nodes.messages import stamp_of
from autohorizon_ros.nodes.pictures import image_of, picture_of
from autohorizon_ros.policy.images import LETTERBOX, letterbox
from autohorizon_ros.settings.station import SIMULATED_STATION
from autohorizon_ros.stamps import seconds_of

PICTURE = np.random.default_rng(0).integers(256, size=(480, 640, 3), dtype=np.uint8)


class Surroundings:
    def __init__(self, node):
        self.observations, self.problem = [], None
        self.stamps = {"top": time.time, "left_wrist": time.time}
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._cameras = {name: node.create_publisher(Image, f"{name}/image_raw", 1) for name in self.stamps}
        self.requests = node.create_publisher(msg.ChunkRequest, topics.REQUEST, CONVERSATION)
        node.create_subscription(msg.Observation, topics.OBSERVATION, self.observations.append, CONVERSATION)
        node.create_subscription(String, topics.CAMERA_PROBLEM, lambda m: setattr(self, "problem", m.data), LATCHED)
        node.create_timer(0.05, self._film)
        info = msg.PolicyInfo(
            camera_keys=["a", "b"], camera_names=list(self.stamps), image_size=32, resize_rule=LETTERBOX
        )
        node.create_publisher(msg.PolicyInfo, topics.POLICY_INFO, LATCHED).publish(info)

    def _film(self):
        for name, stamp in self.stamps.items():
            self._cameras[name].publish(image_of(PICTURE, Header(stamp=stamp_of(stamp()))))

    def until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, self.problem
            self._executor.spin_once(0.05)


@pytest.fixture
def world(monkeypatch):
    for name, value in isolated_environment().items():
        monkeypatch.setenv(name, value)
    observer = subprocess.Popen([sys.executable, *Process("observer", {"station": str(SIMULATED_STATION)}).arguments])
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        world = Surroundings(rclpy.create_node(f"test_{os.getpid()}"))
        world.observer = observer
        world.until(lambda: world.problem == "")
        yield world
    finally:
        observer.terminate()
        observer.wait(20)
        rclpy.shutdown()


def test_a_request_waits_for_frames_that_are_new_enough(world):
    not_before = time.time() + 0.5
    world.requests.publish(msg.ChunkRequest(id=7, not_before=stamp_of(not_before)))
    world.until(lambda: world.observations)
    (observation,) = world.observations
    assert (observation.request.id, observation.camera_keys) == (7, ["a", "b"])
    for image in observation.images:
        assert seconds_of(image.header.stamp) >= not_before
        np.testing.assert_array_equal(picture_of(image), letterbox(PICTURE, 32))


@pytest.mark.parametrize(
    ("stamp", "problem"), [(None, "is stale"), (lambda: 5.0, "do not advance"), (lambda: time.time() - 0.15, "lags")]
)
def test_a_failing_camera_is_named_and_nothing_is_served_until_it_is_back(world, stamp, problem):
    world.stamps = {"top": time.time} | ({"left_wrist": stamp} if stamp else {})
    world.until(lambda: "camera left_wrist" in world.problem and problem in world.problem)
    world.requests.publish(msg.ChunkRequest(id=8))
    later = time.time() + 0.3
    world.until(lambda: time.time() > later)
    assert not world.observations
    world.stamps["left_wrist"] = time.time
    world.until(lambda: world.observations and world.problem == "")


def test_a_simulated_run_listens_on_loopback_alone_and_off_the_standard_ports(world):
    addresses = [connection.laddr for connection in psutil.Process(world.observer.pid).net_connections("inet")]
    assert {address.ip for address in addresses} == {"127.0.0.1"}
    offsets = [address.port - 7400 - 250 * int(os.environ["ROS_DOMAIN_ID"]) for address in addresses]
    assert any(200 <= offset < 250 for offset in offsets)
    assert not any(0 <= offset < 200 for offset in offsets)
    assert isolated_environment()["ROS_DOMAIN_ID"] != os.environ["ROS_DOMAIN_ID"]
