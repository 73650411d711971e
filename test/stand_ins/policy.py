"""A scripted policy node: it sways each arm's first joint and closes the grippers. The file $RIG/mood steers it."""

import os
import sys
from pathlib import Path

import numpy as np

from autohorizon_ros import msg, topics
from autohorizon_ros.analysis.decoding import request_of
from autohorizon_ros.control.exchange import Chunk
from autohorizon_ros.horizon import Horizon
from autohorizon_ros.nodes import messages
from autohorizon_ros.nodes.base import CONVERSATION, LATCHED, Shell, run
from autohorizon_ros.policy.images import LETTERBOX
from autohorizon_ros.settings.policy import PolicySettings

MOOD = Path(os.environ["RIG"], "mood")
GRIPPING = 0.35  # below this opening it holds something, and goes on squeezing, as a demonstrator does


class Policy(Shell):
    def __init__(self):
        super().__init__()
        settings = PolicySettings.read(Path(self.setting("policy", str)))
        arms = len(settings.relative) // 7
        self._direction = 1
        self._chunks = self.create_publisher(msg.ActionChunk, topics.CHUNK, CONVERSATION)
        self.create_subscription(msg.Observation, topics.OBSERVATION, self._answer, CONVERSATION)
        self.create_timer(0.1, self._restart_if_asked)
        low, high = [-1, 0.3, 0.3, -1.3, -0.5, -1, 0] * arms, [1, 2, 2, 0.5, 0.5, 1, 1] * arms
        statistics = msg.StateStatistics(low=messages.packed(low), high=messages.packed(high))
        self.create_publisher(msg.StateStatistics, topics.STATE_STATISTICS, LATCHED).publish(statistics)
        info = msg.PolicyInfo(horizon=50, rate=30.0, joints=7 * arms, image_size=224, resize_rule=LETTERBOX)
        info.camera_keys, info.camera_names = list(settings.cameras), list(settings.cameras.values())
        info.latency = self.setting("latency_ms", float) / 1000
        self.create_publisher(msg.PolicyInfo, topics.POLICY_INFO, LATCHED).publish(info)

    def _restart_if_asked(self):
        if MOOD.read_text() == "restart":
            MOOD.write_text("")
            os.execv(sys.executable, [sys.executable, *sys.argv])

    def _answer(self, observation):
        request, mood = request_of(observation.request), MOOD.read_text()
        frozen = request.previous[: request.delay]
        last = frozen[-1] if len(frozen) else request.state
        self._direction = -1 if last[0] > -0.3 else 1 if last[0] < -0.7 else self._direction
        rows = np.tile(last, (50 - len(frozen), 1))
        rows[:, ::7] += self._direction * 0.01 * np.arange(1, len(rows) + 1)[:, None]
        closing = np.minimum(last[6::7] - 0.1 * np.arange(len(rows))[:, None], 1)
        rows[:, 6::7] = np.nan if mood == "nan" else np.where(closing < GRIPPING, 0, closing)
        reply = messages.chunk_message(Chunk(np.vstack([frozen, rows]), Horizon(30, "soft_pointer", official=True)))
        reply.request_id = request.id
        if mood != "silent":
            self._chunks.publish(reply)


run(Policy, sys.argv)
