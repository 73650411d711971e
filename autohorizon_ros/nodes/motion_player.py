"""Stands in the policy's place, and answers the executor with a bag's motion."""

from pathlib import Path

from std_srvs.srv import Trigger

import autohorizon_ros.msg as msg
from autohorizon_ros import topics
from autohorizon_ros.analysis.decoding import plan_of, request_of
from autohorizon_ros.analysis.run import Run
from autohorizon_ros.control.exchange import Chunk
from autohorizon_ros.control.playback import HORIZON, Playback
from autohorizon_ros.nodes import messages
from autohorizon_ros.nodes.base import CONVERSATION, LATCHED, Shell

LATENCY = 0.05  # s, at most


class MotionPlayer(Shell):
    def __init__(self) -> None:
        super().__init__()
        station, bag = self.station(), self.setting("bag", str)
        motion = Run(Path(bag)).motion(self.setting("episode", int), list(station.joints))
        self._playback = Playback(*motion, station.limits, station.timing)
        self._stop = self.create_client(Trigger, topics.SERVICES["stop"])
        self._chunks = self.create_publisher(msg.ActionChunk, topics.CHUNK, CONVERSATION)
        self.create_subscription(msg.MotionPlan, topics.PLAN, self._on_plan, CONVERSATION)
        self.create_subscription(msg.ChunkRequest, topics.REQUEST, self._on_request, CONVERSATION)
        info = msg.PolicyInfo(checkpoint=bag, horizon=HORIZON, rate=self._playback.rate, joints=len(station.joints))
        info.latency = LATENCY
        self.create_publisher(msg.StateStatistics, topics.STATE_STATISTICS, LATCHED).publish(msg.StateStatistics())
        self.create_publisher(msg.PolicyInfo, topics.POLICY_INFO, LATCHED).publish(info)

    def _on_plan(self, message: msg.MotionPlan) -> None:
        self._playback.follow(plan_of(message))
        if self._playback.finished:
            self.get_logger().info("the motion is over; `start` plays it again", throttle_duration_sec=1)
            self._stop.call_async(Trigger.Request())

    def _on_request(self, request: msg.ChunkRequest) -> None:
        reply = messages.chunk_message(Chunk(self._playback.answer(request_of(request))))
        reply.request_id, reply.stamp = request.id, messages.stamp_of(self.now())
        self._chunks.publish(reply)
