"""The observer node: keeps each camera's newest frame, and adds the frames to a request."""

from functools import partial
from pathlib import Path

from sensor_msgs.msg import Image
from std_msgs.msg import String

import autohorizon_ros.msg as msg
from autohorizon_ros import topics
from autohorizon_ros.control.sensors import Freshness
from autohorizon_ros.errors import InputError, unknown
from autohorizon_ros.nodes.base import CONVERSATION, LATCHED, SENSOR, Shell
from autohorizon_ros.nodes.pictures import image_of, picture_of
from autohorizon_ros.policy.images import LETTERBOX, letterbox
from autohorizon_ros.settings.station import StationSettings
from autohorizon_ros.stamps import seconds_of

CHECK_PERIOD = 0.02  # s


class Observer(Shell):
    def __init__(self) -> None:
        super().__init__()
        self._station = StationSettings.read(Path(self.setting("station", str)))
        self._policy: msg.PolicyInfo | None = None
        self._request: msg.ChunkRequest | None = None
        self._frames: dict[str, Image] = {}
        self._freshness = {name: Freshness() for name in self._station.cameras}
        self._in_step_at = 0.0  # when the frames last lay within the skew
        self._reported: str | None = None

        self._observations = self.create_publisher(msg.Observation, topics.OBSERVATION, CONVERSATION)
        self._problems = self.create_publisher(String, topics.CAMERA_PROBLEM, LATCHED)
        self.create_subscription(msg.PolicyInfo, topics.POLICY_INFO, self._on_policy, LATCHED)
        self.create_subscription(msg.ChunkRequest, topics.REQUEST, self._on_request, CONVERSATION)
        for name, camera in self._station.cameras.items():
            self.create_subscription(Image, camera.topic, partial(self._on_frame, name), SENSOR)
        self.create_timer(CHECK_PERIOD, self._serve)

    def _on_policy(self, info: msg.PolicyInfo) -> None:
        if info.resize_rule != LETTERBOX:
            raise InputError(unknown("resize rule", info.resize_rule, [LETTERBOX]))
        for name in info.camera_names:
            if name not in self._station.cameras:
                raise InputError(unknown("station camera", name, self._station.cameras))
        self._policy = info

    def _on_request(self, request: msg.ChunkRequest) -> None:
        self._request = request
        self._serve()

    def _on_frame(self, name: str, image: Image) -> None:
        if self._freshness[name].accept(self.now(), seconds_of(image.header.stamp)):
            self._frames[name] = image
            if self._request is not None:
                self._serve()

    def _serve(self) -> None:
        if self._policy is None:
            return
        names, size, now = self._policy.camera_names, self._policy.image_size, self.now()
        stamps = {name: self._freshness[name].stamp for name in names}
        oldest = min(stamps, key=stamps.__getitem__)
        if in_step := max(stamps.values()) - stamps[oldest] <= self._station.max_frame_skew:
            self._in_step_at = now
        problem = next(filter(None, (self._problem(name, now) for name in names)), "")
        if not problem and now - self._in_step_at > self._station.max_frame_age:
            problem = f"camera {oldest} lags the others by more than {self._station.max_frame_skew:g} s"
        if problem != self._reported:
            self._reported = problem
            self._problems.publish(String(data=problem))
        if self._request is None or problem or not in_step or stamps[oldest] < seconds_of(self._request.not_before):
            return
        frames = [self._frames[name] for name in names]
        images = [image_of(letterbox(picture_of(frame), size), frame.header) for frame in frames]
        self._observations.publish(
            msg.Observation(request=self._request, camera_keys=self._policy.camera_keys, images=images)
        )
        self._request = None

    def _problem(self, name: str, now: float) -> str:
        if problem := self._freshness[name].problem(now, self._station.max_frame_age):
            return f"camera {name} ({self._station.cameras[name].topic}) is stale: {problem}"
        try:
            picture_of(self._frames[name])
        except InputError as error:
            return f"camera {name}: {error}"
        return ""
