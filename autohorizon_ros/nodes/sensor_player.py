"""Plays a bag's cameras and joint states on simulated time, and asks for chunks. Time waits for each answer."""

import itertools
import math
import time
from collections.abc import Callable, Generator
from pathlib import Path

import numpy as np
from rclpy.clock import Clock, ClockType
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock as ClockMessage
from sensor_msgs.msg import CompressedImage, Image, JointState
from std_msgs.msg import Header, String

import autohorizon_ros.msg as msg
from autohorizon_ros import topics
from autohorizon_ros.analysis.bag_reader import Entry
from autohorizon_ros.analysis.sensor_bag import Moment, SensorBag
from autohorizon_ros.control.exchange import Request
from autohorizon_ros.errors import InputError
from autohorizon_ros.nodes import messages
from autohorizon_ros.nodes.base import CONVERSATION, LATCHED, SENSOR, Shell
from autohorizon_ros.nodes.configuration import publish_configuration
from autohorizon_ros.nodes.pictures import image_of, picture_of

STEP_PERIOD = 0.005  # s
REPEAT_PERIOD = 0.1  # s; the clock and the frames are best effort
PATIENCE = 10.0  # s for the observer
BURST = 200  # joint states without a pause

Steps = Generator[None]


class SensorPlayer(Shell):
    def __init__(self) -> None:
        super().__init__()
        self._station = station = self.station()
        self._path, self._renamed = Path(self.setting("bag", str)), self.setting("topics", str)
        self._prompt, self._strategy = self.setting("prompt", str), self.setting("strategy", str)
        self._every, self._recorded = self.setting("every", float), self.setting("record", bool)
        self._infos: list[msg.PolicyInfo] = []
        self._problem, self._observed, self._chunk = "", 0, msg.ActionChunk()

        publish_configuration(self, station)
        self._time = self.create_publisher(ClockMessage, topics.CLOCK, 1)
        self._states = self.create_publisher(JointState, station.joint_states, 10 * BURST)
        self._requests = self.create_publisher(msg.ChunkRequest, topics.REQUEST, CONVERSATION)
        self._cameras = {
            name: self.create_publisher(messages.type_named(camera.type_name), camera.topic, SENSOR)
            for name, camera in station.cameras.items()
        }
        self.create_subscription(msg.PolicyInfo, topics.POLICY_INFO, self._infos.append, LATCHED)
        self.create_subscription(String, topics.CAMERA_PROBLEM, self._on_problem, LATCHED)
        self.create_subscription(msg.Observation, topics.OBSERVATION, self._on_observation, CONVERSATION)
        self.create_subscription(msg.ActionChunk, topics.CHUNK, self._on_chunk, CONVERSATION)
        script = self._play()
        self.create_timer(STEP_PERIOD, lambda: next(script, None), clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _on_problem(self, problem: String) -> None:
        self._problem = problem.data

    def _on_chunk(self, chunk: msg.ActionChunk) -> None:
        self._chunk = chunk

    def _on_observation(self, observation: msg.Observation) -> None:
        self._observed = observation.request.id

    def _play(self) -> Steps:
        yield from _until(lambda: self._infos and (not self._recorded or self._states.get_subscription_count()))
        self._bag = SensorBag(self._path, self._station, self._infos[-1].camera_names, self._renamed)
        if self._bag.bag.damage:
            self.get_logger().warning(self._bag.bag.damage)
        due, ids = -math.inf, itertools.count(1)
        for count, moment in enumerate(self._bag.moments()):
            header, positions = Header(stamp=messages.stamp_of(moment.time)), messages.packed(moment.positions)
            self._states.publish(
                state := JointState(header=header, name=list(self._station.joints), position=positions)
            )
            if moment.frames and moment.time >= due:
                due = moment.time + self._every
                yield from self._ask(next(ids), moment, state)
            elif not count % BURST:
                yield
        if not self._observed:
            raise InputError("at no time does the bag have every camera fresh and in step; see max_frame_skew")
        self.get_logger().info(f"played {self._observed} observations")
        self.stopping = True

    def _ask(self, request_id: int, moment: Moment, state: JointState) -> Steps:
        joints, oldest = self._station.joints, min(frame.time for frame in moment.frames.values())
        positions = np.array(messages.positions_of(state, joints))
        request = Request(request_id, oldest - 1e-6, self._prompt, positions, np.empty((0, len(joints))), 0)
        frames = {name: self._frame(name, entry) for name, entry in moment.frames.items()}
        self._requests.publish(messages.request_message(request, moment.time, self._strategy, list(joints)))
        deadline = time.monotonic() + PATIENCE
        while self._observed != request_id:
            if time.monotonic() > deadline:
                raise InputError(f"the observer cannot use the bag's frames: {self._problem or 'it does not answer'}")
            self._time.publish(ClockMessage(clock=state.header.stamp))
            yield
            for name, frame in frames.items():
                self._cameras[name].publish(frame)
            yield from _until(lambda: self._observed == request_id, REPEAT_PERIOD)
        yield from _until(lambda: self._chunk.request_id == request_id)
        if self._chunk.error:
            raise InputError(f"the policy failed: {self._chunk.error}")

    def _frame(self, name: str, entry: Entry) -> Image | CompressedImage:
        kind, wanted = messages.type_named(self._bag.bag.types[entry.topic]), self._cameras[name].msg_type
        self._bag.bag.decode(entry)  # which names a damaged one
        frame = deserialize_message(bytes(entry.data), kind)
        frame.header.stamp = messages.stamp_of(entry.time)
        if kind is Image and wanted is not Image:
            raise InputError(f"{entry.topic} is not compressed, but camera {name} is in the station file")
        return frame if kind is wanted else image_of(picture_of(frame), frame.header)


def _until(condition: Callable[[], object], seconds: float = math.inf) -> Steps:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        yield
