"""A policy on an XPolicyLab server, asked as ManiMux asks it."""

import uuid
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from autohorizon_ros.control.exchange import Chunk, Request
from autohorizon_ros.control.strategies import Attention, Guided, Strategy
from autohorizon_ros.errors import InputError
from autohorizon_ros.horizon import Horizon, pointer, prefix_weights
from autohorizon_ros.policy.observations import numbers
from autohorizon_ros.policy.source import Description, Images
from autohorizon_ros.schema import validated
from autohorizon_ros.settings.resolution import Resolution
from autohorizon_ros.wire.connection import COMPILING_SECONDS, HANDSHAKE_SECONDS, Connection
from autohorizon_ros.wire.extension import HorizonBlock
from autohorizon_ros.wire.frames import msgpack_numpy_form, pack
from autohorizon_ros.wire.remote import Remote

MODES = {"default": "plain", "autohorizon": "attention", "rtc": "guided", "paint": "paint"}
ARMS = {7: [""], 14: ["left_", "right_"]}  # by the number of joints
PARTS = {"arm_joint_state": 6, "ee_joint_state": 1}


class Capabilities(BaseModel):
    sampling_modes: list[str] = ["default"]


class Block(HorizonBlock):
    hold_threshold: float = pointer.HOLD_THR
    entropy_quantile: float = pointer.MAX_ENTROPY_Q
    run_length: int = pointer.RUN_LEN


class XPolicyLab(Remote):
    def __init__(self, connection: Connection, resolution: Resolution) -> None:
        self._connection, self._session, self._step = connection, uuid.uuid4().hex, 0
        connection.patience = HANDSHAKE_SECONDS
        offer = validated(Capabilities, self._call("hello", {}).get("capabilities", {}), connection.url)
        connection.patience = COMPILING_SECONDS
        self._call("reset", {"trial_id": self._session})
        modes = [ours for theirs, ours in MODES.items() if theirs in offer.sampling_modes]
        description = Description(name=connection.url, kind="XPolicyLab server", sampling_modes=modes)
        super().__init__(connection, resolution, description)

    def require(self, strategy: Strategy) -> None:
        super().require(strategy)
        own_steps = isinstance(strategy.join, Guided) and "denoising_steps=" in strategy.text.replace(" ", "")
        if own_steps or strategy.selector not in (None, Attention()) or (strategy.selector and strategy.inpainting):
            raise InputError(
                f"an XPolicyLab server cannot run {strategy.text}: it has its own constants, and one mode in a call; "
                "use autohorizon, rtc or paint, or serve the checkpoint with `autohorizon serve`"
            )

    def answer(self, strategy: Strategy, request: Request, images: Images, seed: int) -> Chunk:
        if len(request.state) not in ARMS:
            raise InputError(f"XPolicyLab takes one arm or two, of 7 joints each, not {len(request.state)} joints")
        widths = {arm + part: width for arm in ARMS[len(request.state)] for part, width in PARTS.items()}
        values = np.split(request.state.astype(np.float32), np.cumsum(list(widths.values()))[:-1])
        observation = {
            "vision": {key: {"color": picture, "shape": picture.shape[:2]} for key, picture in images.items()},
            "instruction": request.prompt,
            "state": dict(zip(widths, values, strict=True)),
            "additional_info": {"frequency": self._settings.rate},
            "data_format_version": "v1.0",
            "env_idx": 0,
        }
        reply = self._call("infer", {"observation": observation, "sampling": self._sampling(strategy, request)})
        self._step += 1
        return Chunk(_rows(reply.get("actions"), widths), _horizon(reply) if strategy.selector else None)

    def _sampling(self, strategy: Strategy, request: Request) -> dict[str, Any]:
        old, method = request.previous.astype(np.float32), strategy.inpainting
        if isinstance(method, Guided) and len(old):
            horizon = self.resolution.values["horizon"]
            weights = prefix_weights(request.delay, len(old), horizon, method.schedule).astype(np.float32)
            padded = old.take(np.arange(horizon), axis=0, mode="clip")
            return {"mode": "rtc", "action_condition": padded, "condition_weights": weights, "beta": method.beta}
        if method is not None and len(frozen := old[: request.delay]):
            return {"mode": "paint", "action_prefix": frozen, "delay_steps": len(frozen)}
        return {"mode": "autohorizon" if strategy.selector else "default"}

    def _call(self, kind: str, payload: dict[str, Any]) -> dict[str, Any]:
        request = {
            "message_type": kind,
            "message_id": uuid.uuid4().hex,
            "evaluation_id": self._session,
            "trial_id": self._session,
            "step": self._step,
            "sent_at": datetime.now(UTC).isoformat(),
            "payload": payload,
        }
        reply, url = self._connection.exchange(pack(request, msgpack_numpy_form)), self._connection.url
        if reply.get("message_id") != request["message_id"] or not isinstance(reply.get("payload"), dict):
            self._connection.close()
            raise ConnectionError(f"{url} did not answer our {kind} as an XPolicyLab server would")
        if reply.get("message_type") == "error":
            raise InputError(f"{url} says: {str(reply['payload'].get('message'))[:1000]}")
        return dict(reply["payload"])


def _rows(steps: Any, widths: dict[str, int]) -> NDArray[np.float64]:
    if not isinstance(steps, list) or not all(isinstance(step, dict) for step in steps):
        return numbers("the server's `actions`", steps, -1, -1)
    name = "the server's `{}`, which a policy for end-effector poses lacks,"
    parts = [numbers(name.format(key), [step.get(key, ()) for step in steps], -1, n) for key, n in widths.items()]
    return np.concatenate(parts, axis=1)


def _horizon(reply: dict[str, Any]) -> Horizon:
    block = validated(Block, reply.get("autohorizon"), "the server's `autohorizon`")
    settings = {"hold_thr": block.hold_threshold, "max_entropy_q": block.entropy_quantile, "run_len": block.run_length}
    official = (
        block.upstream_commit.startswith(pointer.UPSTREAM_COMMIT)
        and block.attention_step == pointer.ATTENTION_STEP
        and tuple(settings.values()) == (pointer.HOLD_THR, pointer.MAX_ENTROPY_Q, pointer.RUN_LEN)
    )
    return block.model_copy(update={"method": pointer.METHOD, "settings": settings, "official": official}).horizon
