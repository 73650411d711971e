"""What both contestants get: the same weights, statistics, tokenizer and observations."""

import math
import zlib
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from autohorizon_ros.model.layout import EMBEDDING, Sizes
from autohorizon_ros.policy.source import USUAL_FRAME, Images
from autohorizon_ros.schema import Schema
from autohorizon_ros.settings import BUNDLED
from autohorizon_ros.settings.policy import OPENPI_CAMERAS

TOKENIZER = BUNDLED / "plain" / "tokenizer.model"
RELATIVE = ([True] * 6 + [False]) * 2
# Robot units are then the model's own, so differences read as shares of the actions' range.
STATISTICS = {"mean": np.zeros(14), "std": np.ones(14), "q01": -np.ones(14), "q99": np.ones(14)}
TINY = {"vision_depth": 2, "vision_width": 32, "vision_heads": 2, "vision_mlp": 64, "vocabulary": 320, "depth": 2}
TINY |= {"heads": 2, "head_size": 16, "backbone_width": 64, "backbone_mlp": 128, "expert_width": 32, "expert_mlp": 64}


class Observation(NamedTuple):
    images: Images
    state: NDArray[np.float64]
    prompt: str
    noise: NDArray[np.float32]


Call = Callable[[Observation], NDArray[Any]]  # to the robot's actions


class Workload(Schema):
    model: Literal["pi05", "pi0"] = "pi05"
    size: Literal["full", "tiny"] = "full"
    cameras: Annotated[int, Field(ge=1, le=3)] = 3
    rows: Annotated[int, Field(ge=10, le=200)] = 50
    tokens: Annotated[int, Field(ge=40, le=200)] = 70  # of the prompt; π0 takes at most 48
    calls: Annotated[int, Field(ge=1, le=10_000)] | None = None  # by default, as many as fit the time

    @property
    def sizes(self) -> Sizes:
        return Sizes(**(TINY if self.size == "tiny" else {}), gated=True, pi0=self.model == "pi0")

    @property
    def max_tokens(self) -> int:
        return 48 if self.model == "pi0" else 200

    def tensor(self, name: str) -> NDArray[Any]:
        """In bfloat16. No leaf is zero, as some are in a new model, where they would cut off images and prompt."""
        sizes = self.sizes
        shape = sizes.shapes()[name]
        inputs = sizes.backbone_width if name == EMBEDDING else shape[-2] if len(shape) > 1 else 1
        if "MultiHead" in name or "attn_vec" in name or name.endswith("img/embedding/kernel"):
            inputs = sizes.vision_width if "/img/" in name else sizes.heads * sizes.head_size
        spread = 0.1 if name.endswith(("bias", "scale", "pos_embedding")) else inputs**-0.5
        centre = float("/img/" in name and name.endswith("scale"))
        pool = np.roll(_pool(), zlib.crc32(name.encode()))[: math.prod(shape)]
        bits = (centre + spread * pool).astype(ml_dtypes.bfloat16).view(np.uint16)  # which numpy copies far faster
        return np.asarray(np.resize(bits, shape).view(ml_dtypes.bfloat16))

    def observation(self, index: int, length: Callable[[str, NDArray[np.float64]], int]) -> Observation:
        """`length` counts the tokens of a prompt with its state."""
        rng = np.random.default_rng(index)
        images = {key: rng.integers(256, size=USUAL_FRAME, dtype=np.uint8) for key in OPENPI_CAMERAS[: self.cameras]}
        state, prompt = rng.uniform(-0.9, 0.9, 14), "put"
        while length(f"{prompt} the", state) <= min(self.tokens, self.max_tokens - 1):
            prompt += " the"
        return Observation(images, state, prompt, rng.standard_normal((self.rows, self.sizes.action_width), np.float32))


@cache
def _pool() -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal(999_983, np.float32)  # a prime length, so that no layer repeats
