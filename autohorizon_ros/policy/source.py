"""Whatever gives chunks: a model in this process, or a server."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, FiniteFloat

from autohorizon_ros.control.exchange import Chunk, Request
from autohorizon_ros.control.robot import OTHER_ROBOT
from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.errors import InputError
from autohorizon_ros.policy.images import AS_THEY_ARE
from autohorizon_ros.settings.resolution import Resolution

Images = Mapping[str, NDArray[np.uint8]]

USUAL_FRAME = (480, 640, 3)


class Description(BaseModel):
    """What a policy says of itself. Our server sends it; None or empty is not known."""

    name: str
    kind: str
    device: str = ""
    sampling_modes: list[str]  # of plain, attention, consensus, guided, paint
    camera_keys: list[str] = []
    image_size: int = Field(0, ge=0, le=4096)
    resize_rule: str = AS_THEY_ARE
    joints: int | None = None
    joint_names: list[str] = []
    state_width: int | None = None
    state_low: list[FiniteFloat] = []
    state_high: list[FiniteFloat] = []
    action_low: list[FiniteFloat] = []  # as offsets from the state, where actions are relative
    action_high: list[FiniteFloat] = []
    simulation_only: bool = False
    fingerprint: str = ""  # of the checkpoint's files


class Source(ABC):
    description: Description
    resolution: Resolution

    @abstractmethod
    def answer(self, strategy: Strategy, request: Request, images: Images, seed: int) -> Chunk: ...

    def prepare(self, request: Request, images: Images) -> None:  # noqa: B027
        """Get ready for any prompt with such an observation."""

    def require_connection(self) -> None:  # noqa: B027
        """Raises ConnectionError if a server has gone."""

    def responds(self) -> bool:
        """Whether a server is there at this moment, as far as one can tell. Any thread may ask."""
        return True

    def expect(self, latency: float) -> None:  # noqa: B027
        """From now on a reply that takes far longer than this is not worth waiting for."""

    def close(self) -> None:  # noqa: B027
        pass

    def require(self, strategy: Strategy) -> None:
        """Refuse a strategy that this policy cannot serve."""
        described = self.description
        ours = {"consensus"} if described.device else set()  # for which `require_fit` has better advice
        if missing := strategy.sampling_modes - ours - set(described.sampling_modes):
            raise InputError(
                f"strategy {strategy.text} needs {' and '.join(sorted(missing))} sampling, but the {described.kind} "
                f"at {described.name} offers only {', '.join(described.sampling_modes)}; "
                "use fixed, async or ensemble, or serve the checkpoint with `autohorizon serve`"
            )
        strategy.require_fit(self.resolution.settings.horizon, "consensus" in described.sampling_modes)

    def require_joints(self, joints: int) -> None:
        actions, state = self.description.joints or joints, self.description.state_width or joints
        if (actions, state) != (joints, joints):
            raise InputError(
                f"the policy takes a state of {state} values and gives actions of {actions}, but the station has "
                f"{joints} joints; {OTHER_ROBOT}"
            )

    def require_order(self, joints: Sequence[str]) -> None:
        """Where a checkpoint has the station's names for its joints, it must have their order too."""
        known = [name.removesuffix(".pos") for name in self.description.joint_names]
        if sorted(known) == sorted(joints) and known != list(joints):
            raise InputError(f"the station file must list its joints in the policy's order: {', '.join(known)}")

    def learn_from(self, chunk: Chunk) -> None:
        """A server may tell the shape of its chunks in no other way."""
        if self.resolution.values.get("horizon") != len(chunk.actions):
            self.resolution.insist("the chunks that it gives", horizon=len(chunk.actions))
        self.description.joints = chunk.actions.shape[1]

    def synthetic(self, cameras: list[str], state_width: int) -> tuple[Request, Images]:
        """An observation for warming up."""
        described = self.description
        state = np.add(described.state_low, described.state_high) / 2 if described.state_low else np.zeros(state_width)
        shape = USUAL_FRAME if described.resize_rule == AS_THEY_ARE else (described.image_size, described.image_size, 3)
        images = dict.fromkeys(cameras, np.zeros(shape, np.uint8))
        return Request(0, 0.0, "wait", state, np.empty((0, state_width)), 0), images

    def warm_up(self, strategy: Strategy, request: Request, images: Images) -> float:
        """Compile all that `strategy` can need for such observations. Returns the seconds that a call then takes."""
        self.require(strategy)
        self.expect(math.inf)
        self.prepare(request, images)
        first = self.answer(strategy, request, images, seed=0)
        self.learn_from(first)
        self.require(strategy)
        if strategy.inpainting is not None:
            request = Request(0, 0.0, request.prompt, request.state, first.actions[:1], 1)
            self.answer(strategy, request, images, seed=0)
        started = time.perf_counter()
        self.answer(strategy, request, images, seed=0)
        self.expect(latency := time.perf_counter() - started)
        return latency
