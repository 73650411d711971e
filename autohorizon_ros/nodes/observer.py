"""The observer node: keeps each camera's newest frame, and adds the frames to a request."""

import itertools
from functools import partial

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from numpy.typing import NDArray
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String

import autohorizon_ros.msg as msg
from autohorizon_ros import topics
from autohorizon_ros.control.checks import Finding
from autohorizon_ros.control.states import State
from autohorizon_ros.errors import InputError, unknown
from autohorizon_ros.nodes.base import CONVERSATION, LATCHED, SENSOR, Shell
from autohorizon_ros.nodes.diagnostics import diagnostics_of
from autohorizon_ros.nodes.feed import Feed
from autohorizon_ros.nodes.pictures import image_of
from autohorizon_ros.policy.images import AS_THEY_ARE, LETTERBOX, each, letterbox
from autohorizon_ros.stamps import seconds_of

WATCH_PERIOD = 0.02  # s
INSPECTION_PERIOD = 0.5  # s


class Observer(Shell):
    def __init__(self) -> None:
        super().__init__()
        self._station = self.station()
        self._policy: msg.PolicyInfo | None = None
        self._request: msg.ChunkRequest | None = None
        self._feeds = {name: Feed(name, camera) for name, camera in self._station.cameras.items()}
        self._in_step_at = 0.0  # when the frames last lay within the skew
        self._reported: str | None = None
        self._disarmed = False

        self._observations = self.create_publisher(msg.Observation, topics.OBSERVATION, CONVERSATION)
        self._problems = self.create_publisher(String, topics.CAMERA_PROBLEM, LATCHED)
        self._checks = self.create_publisher(DiagnosticArray, topics.CAMERA_CHECKS, LATCHED)
        self.create_subscription(msg.PolicyInfo, topics.POLICY_INFO, self._on_policy, LATCHED)
        self.create_subscription(msg.ChunkRequest, topics.REQUEST, self._on_request, CONVERSATION)
        self.create_subscription(msg.ExecutorStatus, topics.STATUS, self._on_status, LATCHED)
        for name, camera in self._station.cameras.items():
            kind = CompressedImage if camera.compressed else Image
            self.create_subscription(kind, camera.topic, partial(self._on_frame, self._feeds[name]), SENSOR)
        self.create_timer(WATCH_PERIOD, self._serve)
        self.create_timer(INSPECTION_PERIOD, self._inspect)

    def _on_policy(self, info: msg.PolicyInfo) -> None:
        if info.resize_rule not in (LETTERBOX, AS_THEY_ARE):
            raise InputError(unknown("resize rule", info.resize_rule, [LETTERBOX, AS_THEY_ARE]))
        for name in info.camera_names:
            if name not in self._station.cameras:
                raise InputError(unknown("station camera", name, self._station.cameras))
        self._policy = info

    def _on_request(self, request: msg.ChunkRequest) -> None:
        self._request = request
        self._serve()

    def _on_status(self, status: msg.ExecutorStatus) -> None:
        self._disarmed = status.state == State.DISARMED

    def _on_frame(self, feed: Feed, frame: Image | CompressedImage) -> None:
        if feed.accept(self.now(), frame) and self._request is not None:
            self._serve()

    def _serve(self) -> None:
        if self._policy is None:
            return
        names, now = self._policy.camera_names, self.now()
        problem = next(
            filter(None, (self._feeds[name].problem(now, self._station.max_frame_age) for name in names)), ""
        )
        stamps = {name: self._feeds[name].freshness.stamp for name in names}
        oldest = min(stamps, key=stamps.__getitem__)
        in_step = max(stamps.values()) - stamps[oldest] <= self._station.max_frame_skew
        self._in_step_at = now if in_step else min(self._in_step_at, now)
        if not problem and now - self._in_step_at > self._station.max_frame_age:
            problem = f"camera {oldest} lags the others by more than {self._station.max_frame_skew:g} s"
        if problem != self._reported:
            self._reported = problem
            self._problems.publish(String(data=problem))
        if self._request is None or problem or not in_step or stamps[oldest] < seconds_of(self._request.not_before):
            return
        if pictures := self._pictures(names):
            if self._policy.resize_rule == LETTERBOX:
                resized = each(partial(letterbox, size=self._policy.image_size), list(pictures.values()))
                pictures = dict(zip(pictures, resized, strict=True))
            images = [image_of(pictures[name], self._feeds[name].frame.header) for name in names]
            self._observations.publish(
                msg.Observation(request=self._request, camera_keys=self._policy.camera_keys, images=images)
            )
            self._request = None

    def _inspect(self) -> None:
        """For arming only. In a run a wrist camera may well see nothing but a cloth, and requests must not wait."""
        if not self._disarmed or self._policy is None or self._reported != "":
            return
        pictures = self._pictures(self._policy.camera_names)
        findings = [self._feeds[name].finding(p, self._station.max_frame_skew) for name, p in pictures.items()]
        for first, second in itertools.combinations(pictures, 2):
            if np.array_equal(pictures[first], pictures[second]):
                text = f"cameras {first} and {second} show the very same picture"
                findings.append(Finding("pictures", text, "give each its own device"))
        if pictures:
            self._checks.publish(diagnostics_of(self, findings))

    def _pictures(self, names: list[str]) -> dict[str, NDArray[np.uint8]]:
        """Empty if one cannot be read."""
        pictures = {name: picture for name in names if (picture := self._feeds[name].picture()) is not None}
        return pictures if pictures.keys() == set(names) else {}
