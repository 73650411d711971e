"""The policy node: an observation in, the whole chunk out. It never truncates and never commands a robot."""

import os
import queue
import secrets
import threading
import time
from concurrent.futures import Future
from pathlib import Path

import jax

import autohorizon_ros.msg as msg
from autohorizon_ros import topics
from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.errors import InputError
from autohorizon_ros.graph.process import POLICY_NICENESS
from autohorizon_ros.model.engine import keep_compiled_programs
from autohorizon_ros.nodes import messages
from autohorizon_ros.nodes.base import CONVERSATION, LATCHED, Shell
from autohorizon_ros.nodes.pictures import picture_of
from autohorizon_ros.policy import local
from autohorizon_ros.policy.images import LETTERBOX
from autohorizon_ros.settings.policy import PolicySettings


class Policy(Shell):
    """The model works in a thread of its own, so that the node can end while it loads or infers."""

    def __init__(self) -> None:
        super().__init__()
        self._checkpoint = Path(self.setting("checkpoint", str))
        file = self.setting("policy", str)
        self._settings = PolicySettings.of(self._checkpoint, Path(file) if file else None)
        self._strategy = Strategy.parse(self.setting("strategy", str))
        self._latency = self.setting("latency_ms", float) / 1000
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
            policy = self._load()
            while True:
                arrived, observation = self._inbox.get()
                if self._inbox.empty():  # otherwise the executor has given up on this one
                    reply = self._answer(policy, observation)
                    time.sleep(max(arrived + self._latency - time.monotonic(), 0))
                    reply.request_id, reply.stamp = observation.request.id, messages.stamp_of(self.now())
                    self._chunks.publish(reply)
        except Exception as error:
            if not self.stopping:
                self._outcome.set_exception(error)
                self._failed.trigger()

    def _load(self) -> local.Policy:
        settings, device = self._settings, jax.devices()[0].device_kind
        self.get_logger().info(f"loading {self._checkpoint} and compiling for {device}")
        keep_compiled_programs()
        policy = local.Policy(self._checkpoint, settings)
        latency = policy.warm_up(self._strategy, list(settings.cameras))
        info = msg.PolicyInfo(
            checkpoint=str(self._checkpoint),
            device=device,
            horizon=settings.horizon,
            rate=settings.rate,
            joints=policy.joints,
            sampling_modes=["plain", "attention", "guided", "paint", *(["consensus"] if settings.mixture else [])],
            camera_keys=list(settings.cameras),
            camera_names=list(settings.cameras.values()),
            image_size=policy.sizes.image,
            resize_rule=LETTERBOX,
            latency=max(latency, self._latency),
        )
        low, high = map(messages.packed, policy.state_range)
        self._statistics.publish(msg.StateStatistics(low=low, high=high))
        self._info.publish(info)
        self.get_logger().info(f"ready: {settings.horizon} x {policy.joints} chunks in {latency * 1000:.0f} ms")
        return policy

    def _answer(self, policy: local.Policy, observation: msg.Observation) -> msg.ActionChunk:
        started, seed, request = time.monotonic(), secrets.randbits(32), observation.request
        try:
            if sorted(observation.camera_keys) != sorted(self._settings.cameras):
                raise InputError(f"the observation has cameras {observation.camera_keys}, not those advertised")
            if len(observation.images) != len(observation.camera_keys):
                raise InputError("the observation does not have one image for each camera key")
            images = dict(zip(observation.camera_keys, map(picture_of, observation.images), strict=True))
            chunk = policy.answer(Strategy.parse(request.strategy), messages.request_of(request), images, seed)
        except InputError as error:
            return msg.ActionChunk(error=str(error))
        reply = messages.chunk_message(chunk)
        reply.noise_seed, reply.inference_seconds = seed, time.monotonic() - started
        return reply
