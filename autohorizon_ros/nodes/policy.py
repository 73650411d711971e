"""The policy node: an observation in, the whole chunk out. It never truncates and never commands a robot."""

import os
import queue
import secrets
import threading
import time
from concurrent.futures import Future
from contextlib import closing, suppress
from pathlib import Path

import autohorizon_ros.msg as msg
from autohorizon_ros import topics
from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.errors import InputError
from autohorizon_ros.graph.fit import SIMULATION_POLICY
from autohorizon_ros.graph.process import POLICY_NICENESS
from autohorizon_ros.nodes import messages
from autohorizon_ros.nodes.base import CONVERSATION, LATCHED, Shell
from autohorizon_ros.nodes.pictures import picture_of
from autohorizon_ros.policy.source import Source
from autohorizon_ros.wire.sources import open_source

RETRY_SECONDS = 0.5


class Policy(Shell):
    """The model works in a thread of its own, so that the node can end while it loads or infers."""

    def __init__(self) -> None:
        super().__init__()
        self._checkpoint, self._server = self.setting("checkpoint", str), self.setting("server", str)
        self._file = Path(file) if (file := self.setting("policy", str)) else None
        self._strategy = Strategy.parse(self.setting("strategy", str))
        self._latency = self.setting("latency_ms", float) / 1000
        self._joints = self.setting("joints", int, "How many the station has")
        self._real = self.setting("robot", str) != "sim"
        self._inbox: queue.SimpleQueue[tuple[float, msg.Observation]] = queue.SimpleQueue()
        self._outcome: Future[None] = Future()

        self._info = self.create_publisher(msg.PolicyInfo, topics.POLICY_INFO, LATCHED)
        self._statistics = self.create_publisher(msg.StateStatistics, topics.STATE_STATISTICS, LATCHED)
        self._chunks = self.create_publisher(msg.ActionChunk, topics.CHUNK, CONVERSATION)
        self.create_subscription(msg.Observation, topics.OBSERVATION, self._on_observation, CONVERSATION)
        self._failed = self.create_guard_condition(self._outcome.result)  # raises in the main thread
        threading.Thread(target=self._work, daemon=True).start()

    def _on_observation(self, observation: msg.Observation) -> None:
        self._inbox.put((time.monotonic(), observation))

    def _work(self) -> None:
        os.nice(POLICY_NICENESS)  # of this thread, and so of those that JAX starts from it
        try:
            self.get_logger().info(f"connecting to {self._server}" if self._server else f"loading {self._checkpoint}")
            while True:
                try:
                    with closing(open_source(self._checkpoint, self._server, self._file)) as source:
                        self._announce(source)
                        self._serve(source)
                except ConnectionError as error:
                    self.get_logger().warning(f"{error}; trying again", throttle_duration_sec=15)
                    time.sleep(RETRY_SECONDS)
        except Exception as error:
            if not self.stopping:
                self._outcome.set_exception(error)
                self._failed.trigger()

    def _announce(self, source: Source) -> None:
        """An executor takes each announcement for a new policy, and faults if one comes in mid-run."""
        described = source.description
        if self._real and described.simulation_only:
            raise InputError(f"{described.name} {SIMULATION_POLICY}")
        source.require(self._strategy)
        source.require_joints(self._joints)
        source.resolution.require(described.name, "rate", "cameras")
        self._cameras: dict[str, str] = source.resolution.values["cameras"]
        latency = source.warm_up(self._strategy, *source.synthetic(list(self._cameras), self._joints))
        source.require_joints(self._joints)  # a server may have told only now
        info = msg.PolicyInfo(
            checkpoint=described.name,
            device=described.device,
            horizon=source.resolution.values["horizon"],
            rate=float(source.resolution.values["rate"]),
            joints=self._joints,
            sampling_modes=described.sampling_modes,
            camera_keys=list(self._cameras),
            camera_names=list(self._cameras.values()),
            image_size=described.image_size,
            resize_rule=described.resize_rule,
            latency=max(latency, self._latency),
        )
        low, high = map(messages.packed, (described.state_low, described.state_high))
        self._statistics.publish(msg.StateStatistics(low=low, high=high))
        self._info.publish(info)
        where = f" on {described.device}" if described.device else ""
        self.get_logger().info(
            f"ready: {described.kind}{where}, {info.horizon} x {info.joints} in {latency * 1e3:.0f} ms"
        )

    def _serve(self, source: Source) -> None:
        while True:
            source.require_connection()
            with suppress(queue.Empty):
                arrived, observation = self._inbox.get(timeout=RETRY_SECONDS)
                if self._inbox.empty():  # otherwise the executor has given up on this one
                    reply = self._answer(source, observation)
                    time.sleep(max(arrived + self._latency - time.monotonic(), 0))
                    reply.request_id, reply.stamp = observation.request.id, messages.stamp_of(self.now())
                    self._chunks.publish(reply)

    def _answer(self, source: Source, observation: msg.Observation) -> msg.ActionChunk:
        started, seed, request = time.monotonic(), secrets.randbits(32), observation.request
        try:
            if sorted(observation.camera_keys) != sorted(self._cameras):
                raise InputError(f"the observation has cameras {observation.camera_keys}, not those advertised")
            if len(observation.images) != len(observation.camera_keys):
                raise InputError("the observation does not have one image for each camera key")
            source.require_order(request.joint_names)
            images = dict(zip(observation.camera_keys, map(picture_of, observation.images), strict=True))
            chunk = source.answer(Strategy.parse(request.strategy), messages.request_of(request), images, seed)
        except (InputError, ConnectionError) as error:
            return msg.ActionChunk(error=str(error))
        reply = messages.chunk_message(chunk)
        reply.noise_seed, reply.inference_seconds = seed, time.monotonic() - started
        return reply
