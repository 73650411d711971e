"""The policy node: an observation in, the whole chunk out. It never truncates and never commands a robot."""

import json
import os
import queue
import secrets
import threading
import time
from concurrent.futures import Future
from contextlib import closing, suppress
from pathlib import Path

from std_msgs.msg import Empty, String

import autohorizon_ros.msg as msg
from autohorizon_ros import topics
from autohorizon_ros.analysis.decoding import request_of
from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.errors import InputError
from autohorizon_ros.graph.fit import SIMULATION_POLICY
from autohorizon_ros.graph.process import POLICY_NICENESS
from autohorizon_ros.nodes import messages
from autohorizon_ros.nodes.base import CONVERSATION, LATCHED, SENSOR, Shell
from autohorizon_ros.nodes.pictures import picture_of
from autohorizon_ros.policy.source import Source
from autohorizon_ros.wire.extension import Greeting
from autohorizon_ros.wire.sources import Repertoire

RETRY_SECONDS = 0.5
HEARTBEAT_PERIOD = 0.1  # s


class Policy(Shell):
    """The model works in a thread of its own, so that the node can end while it loads or infers."""

    def __init__(self) -> None:
        super().__init__()
        self._name = self.setting("source", str, "A checkpoint or a server's URL; empty for the bundled policies")
        self._rivals = json.loads(self.setting("rivals", str, "JSON: more [source, strategy] to be ready for") or "[]")
        self._file = Path(file) if (file := self.setting("policy", str)) else None
        self._latency = self.setting("latency_ms", float) / 1000
        self._joints = self.setting("joints", int, "How many the station has; 0 if the policy knows")
        real = self.setting("robot", str) != "sim"
        self._order = msg.PolicyOrder(strategy=self.setting("strategy", str), real=real)  # until an executor gives one
        self._inbox: queue.SimpleQueue[tuple[float, msg.Observation] | None] = queue.SimpleQueue()
        self._source: Source | None = None
        self._outcome: Future[None] = Future()

        self._info = self.create_publisher(msg.PolicyInfo, topics.POLICY_INFO, LATCHED)
        self._readiness = self.create_publisher(msg.PolicyReadiness, topics.POLICY_READINESS, LATCHED)
        self._statistics = self.create_publisher(msg.StateStatistics, topics.STATE_STATISTICS, LATCHED)
        self._configuration = self.create_publisher(String, topics.POLICY_CONFIGURATION, LATCHED)
        self._heartbeat = self.create_publisher(Empty, topics.POLICY_HEARTBEAT, SENSOR)
        self._chunks = self.create_publisher(msg.ActionChunk, topics.CHUNK, CONVERSATION)
        self.create_subscription(msg.Observation, topics.OBSERVATION, self._on_observation, CONVERSATION)
        self.create_subscription(msg.PolicyOrder, topics.POLICY_ORDER, self._on_order, LATCHED)
        self._failed = self.create_guard_condition(self._outcome.result)  # raises in the main thread
        threading.Thread(target=self._work, args=[self._order], daemon=True).start()
        if self.setting("apart", bool, "It, or its server, is across a network: send a heartbeat"):
            threading.Thread(target=self._beat, daemon=True).start()

    def _on_observation(self, observation: msg.Observation) -> None:
        self._inbox.put((time.monotonic(), observation))

    def _on_order(self, order: msg.PolicyOrder) -> None:
        self._order = order
        self._inbox.put(None)

    def _beat(self) -> None:
        while not self.stopping:
            if (source := self._source) is not None and source.responds() and not self.stopping:
                self._heartbeat.publish(Empty())
            time.sleep(HEARTBEAT_PERIOD)

    def _work(self, at_launch: msg.PolicyOrder) -> None:
        os.nice(POLICY_NICENESS)  # of this thread, and so of those that JAX starts from it
        try:
            self.get_logger().info(f"getting ready: {self._name or 'a bundled policy'}")
            while True:
                try:
                    names = [self._name, *(name for name, _ in self._rivals)]
                    with closing(Repertoire(names, self._file, self._joints)) as repertoire:
                        for name, strategy in self._rivals:
                            self._prepared(
                                repertoire, msg.PolicyOrder(strategy=strategy, checkpoint=name, real=at_launch.real)
                            )
                        self._announce(repertoire, at_launch)
                        self._serve(repertoire, at_launch)
                except ConnectionError as error:
                    self._source = None
                    self.get_logger().warning(f"{error}; trying again", throttle_duration_sec=15)
                    time.sleep(RETRY_SECONDS)
        except Exception as error:
            if not self.stopping:
                self._outcome.set_exception(error)
                self._failed.trigger()

    def _prepared(self, repertoire: Repertoire, order: msg.PolicyOrder) -> tuple[Source, float]:
        strategy = Strategy.parse(order.strategy)
        source = repertoire.source(order.checkpoint, strategy)
        if order.real and source.description.simulation_only:
            raise InputError(f"{source.description.name} {SIMULATION_POLICY}")
        return source, repertoire.latency(source, strategy, order.joint_names)

    def _announce(self, repertoire: Repertoire, order: msg.PolicyOrder) -> msg.PolicyInfo:
        """An executor takes each announcement for a new policy, and faults if one comes in mid-run."""
        source, latency = self._prepared(repertoire, order)
        described, settings = source.description, source.resolution.values
        info = msg.PolicyInfo(
            checkpoint=described.name,
            device=described.device,
            horizon=settings["horizon"],
            rate=float(settings["rate"]),
            joints=described.joints,
            sampling_modes=described.sampling_modes,
            camera_keys=list(settings["cameras"]),
            camera_names=list(settings["cameras"].values()),
            image_size=described.image_size,
            resize_rule=described.resize_rule,
            latency=max(latency, self._latency),
        )
        self._source = source
        low, high = map(messages.packed, (described.state_low, described.state_high))
        self._configuration.publish(String(data=Greeting.of(source).model_dump_json()))
        self._statistics.publish(msg.StateStatistics(low=low, high=high))
        self._info.publish(info)
        where = f" on {described.device}" if described.device else ""
        self.get_logger().info(
            f"ready: {described.kind}{where}, {info.horizon} x {info.joints} in {latency * 1e3:.0f} ms"
        )
        return info

    def _serve(self, repertoire: Repertoire, obeyed: msg.PolicyOrder) -> None:
        while True:
            if self._order is not obeyed:
                obeyed = self._order
                try:
                    self._readiness.publish(
                        msg.PolicyReadiness(order_id=obeyed.id, info=self._announce(repertoire, obeyed))
                    )
                except InputError as error:
                    self._readiness.publish(msg.PolicyReadiness(order_id=obeyed.id, error=str(error)))
            assert self._source is not None
            self._source.require_connection()
            with suppress(queue.Empty):
                # If there is more, the executor has given up on this one.
                if (delivery := self._inbox.get(timeout=RETRY_SECONDS)) and self._inbox.empty():
                    arrived, observation = delivery
                    reply = self._answer(self._source, observation)
                    if (early := arrived + self._latency - time.monotonic()) > 0:
                        time.sleep(early)
                    reply.request_id, reply.stamp = observation.request.id, messages.stamp_of(self.now())
                    self._chunks.publish(reply)

    def _answer(self, source: Source, observation: msg.Observation) -> msg.ActionChunk:
        started, seed, request = time.monotonic(), secrets.randbits(32), observation.request
        try:
            if sorted(observation.camera_keys) != sorted(source.resolution.values["cameras"]):
                raise InputError(f"the observation has cameras {observation.camera_keys}, not those advertised")
            if len(observation.images) != len(observation.camera_keys):
                raise InputError("the observation does not have one image for each camera key")
            source.require_order(request.joint_names)
            images = dict(zip(observation.camera_keys, map(picture_of, observation.images), strict=True))
            chunk = source.answer(Strategy.parse(request.strategy), request_of(request), images, seed)
        except (InputError, ConnectionError) as error:
            return msg.ActionChunk(error=str(error))
        reply = messages.chunk_message(chunk)
        reply.noise_seed, reply.inference_seconds = seed, time.monotonic() - started
        return reply
