"""The steps of `autohorizon check` that need the nodes."""

import dataclasses
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState

import autohorizon_ros.msg as msg
from autohorizon_ros import topics
from autohorizon_ros.analysis.contact_sheet import save_contact_sheet
from autohorizon_ros.analysis.response import judge_response
from autohorizon_ros.control.checks import Finding
from autohorizon_ros.control.exchange import Request
from autohorizon_ros.control.schedule import schedule_for
from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.errors import InputError
from autohorizon_ros.graph.process import absolute
from autohorizon_ros.nodes import messages
from autohorizon_ros.nodes.base import CONVERSATION, LATCHED
from autohorizon_ros.nodes.diagnostics import findings_of
from autohorizon_ros.nodes.operator import Operator
from autohorizon_ros.nodes.pictures import picture_of
from autohorizon_ros.settings.station import StationSettings
from autohorizon_ros.stamps import seconds_of

SETTLING = 8.0  # s after the policy is ready, for the cameras to start and everything to be discovered
ROUND_TRIPS = 5


class Preflight:
    def __init__(self, operator: Operator, station: StationSettings, strategy: Strategy, prompt: str) -> None:
        self._operator, self._station, self._strategy, self._prompt = operator, station, strategy, prompt
        self._passive: list[Finding] = []
        self._samples: dict[str, list[tuple[float, float]]] = {name: [] for name in station.joints}
        self._infos: list[msg.PolicyInfo] = []
        self._observations: list[msg.Observation] = []
        self._chunks: list[msg.ActionChunk] = []
        self._plans: list[msg.MotionPlan] = []
        node = operator.node
        self._executor = absolute("executor", node.get_namespace())
        self._requests = node.create_publisher(msg.ChunkRequest, topics.REQUEST, CONVERSATION)
        node.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, self._on_diagnostics, 10)
        node.create_subscription(JointState, station.joint_states, self._on_joints, qos_profile_sensor_data)
        node.create_subscription(msg.PolicyInfo, topics.POLICY_INFO, self._infos.append, LATCHED)
        node.create_subscription(msg.Observation, topics.OBSERVATION, self._observations.append, CONVERSATION)
        node.create_subscription(msg.ActionChunk, topics.CHUNK, self._chunks.append, CONVERSATION)
        node.create_subscription(msg.MotionPlan, topics.PLAN, self._plans.append, CONVERSATION)

    def passive(self) -> list[Finding]:
        """What the executor would check to arm."""
        self._operator.wait(lambda: self._infos and self._passive)
        self._operator.wait(lambda: not any(finding.remedy for finding in self._passive), SETTLING)
        return [finding for finding in self._passive if finding.name != "state" or finding.remedy]

    def round_trips(self, picture: Path) -> Iterator[Finding]:
        """Ask as the executor would, and save what the model is shown."""
        traits, seconds = messages.traits_of(self._infos[-1]), []
        state = np.array([samples[-1][1] if samples else 0.0 for samples in self._samples.values()])
        previous = np.tile(state, (traits.horizon // 2 if self._strategy.inpainting else 0, 1))
        for _ in range(ROUND_TRIPS):
            request, started = Request(time.time_ns(), 0.0, self._prompt, state, previous, 0), time.monotonic()
            self._requests.publish(messages.request_message(request, 0.0, self._strategy.text, list(self._samples)))
            if not self._operator.wait(self._answer_to(request.id), traits.patience(self._station.timing) + 1):
                yield Finding("latency", "the policy did not answer", "mend the cameras first; then see its log")
                return
            seconds.append(time.monotonic() - started)
        observation, info = self._observations[-1], self._infos[-1]
        labels = [f"{key} <- {name}" for key, name in zip(info.camera_keys, info.camera_names, strict=True)]
        save_contact_sheet(picture, dict(zip(labels, map(picture_of, observation.images), strict=True)))
        yield Finding("picture", f"compare {picture} with the training data")
        if error := self._chunks[-1].error:
            yield Finding("latency", f"the policy failed: {error}", "correct the prompt or the policy file")
            return
        text = f"{np.median(seconds) * 1000:.0f} ms from request to chunk"
        try:
            measured = dataclasses.replace(traits, latency=float(np.median(seconds)))
            delay = schedule_for(self._strategy, measured, self._station.timing).delay
        except InputError as error:
            yield Finding("latency", text, str(error))
        else:
            fit = "the arms wait that long" if self._strategy.waits else f"a delay of {delay} of {traits.horizon} rows"
            yield Finding("latency", f"{text}: {fit}")

    def move(self) -> list[Finding]:
        for samples in self._samples.values():
            samples.clear()
        try:
            for action in ("arm", "nudge"):
                self._operator.do(action)
        except InputError as error:
            return [Finding("move", str(error), "check the joints' `scale`, the controllers' joints and their logs")]
        finally:
            self._operator.do("disarm")
        plan = next(plan for plan in reversed(self._plans) if len(plan.rows))
        rows = np.reshape(plan.rows, (-1, len(self._samples)))
        times = seconds_of(plan.start) + plan.period * np.arange(len(plan.clock))
        return [
            judge_response(name, times, np.interp(plan.clock, np.arange(len(rows)), row), np.array(samples))
            for (name, samples), row in zip(self._samples.items(), rows.T, strict=True)
        ]

    def _answer_to(self, request_id: int) -> Callable[[], bool]:
        return lambda: bool(self._observations and self._chunks and self._chunks[-1].request_id == request_id)

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        self._passive = findings_of(message, self._executor) or self._passive

    def _on_joints(self, state: JointState) -> None:
        for name, position in zip(state.name, messages.positions_of(state, self._station.joints), strict=False):
            if name in self._samples:
                self._samples[name].append((seconds_of(state.header.stamp), position))
