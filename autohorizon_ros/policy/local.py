"""A policy that runs in this process: a checkpoint's transforms around our engine."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from autohorizon_ros.control.exchange import Chunk, Request
from autohorizon_ros.control.strategies import Attention, AttentionGuided, Consensus, Guided, Paint, Selector, Strategy
from autohorizon_ros.errors import InputError, unknown
from autohorizon_ros.horizon import consensus, prefix_weights, soft_pointer
from autohorizon_ros.model.engine import Engine, Sampler
from autohorizon_ros.model.layout import Sizes
from autohorizon_ros.model.samplers import Target
from autohorizon_ros.policy.observations import numbers
from autohorizon_ros.policy.source import Description, Images, Source
from autohorizon_ros.policy.transforms import Codec, Encoded
from autohorizon_ros.settings.resolution import Resolution

DENOISING_STEPS = 10
PAPER_BETA = 5.0
SELECTORS: dict[str, Selector] = {"attention": Attention(), "consensus": Consensus()}


class Policy(Source):
    def __init__(
        self, engine: Engine, codec: Codec, sizes: Sizes, steps: int, description: Description, resolution: Resolution
    ) -> None:
        self._engine, self._steps = engine, steps
        self.codec, self.sizes, self.description, self.resolution = codec, sizes, description, resolution
        self.settings = resolution.settings
        self._horizon: int = resolution.values["horizon"]

    def infer(
        self,
        images: Images,
        state: ArrayLike,
        prompt: str,
        *,
        noise: ArrayLike | None = None,
        seed: int | None = None,
        selector: Literal["attention", "consensus"] | Selector | None = None,
        previous: ArrayLike | None = None,
        delay: int = 0,
        inpainting: Guided | Paint | None = None,
    ) -> Chunk:
        """Predict one whole chunk.

        Args:
            images: RGB uint8 (height, width, 3) of any size, by the checkpoint's camera key. Absent ones are masked.
            state: (joints,) in robot units.
            noise: (horizon, model width) to start from; otherwise it is drawn from `seed`.
            selector: the rule that fills in `horizon`, with `attention` or `disagreement`.
            previous: (rows, joints) of the old plan to inpaint, in absolute robot units, starting at the new row 0.
            delay: how many of those are frozen.
            inpainting: how to inpaint; by default RTC with the paper's mask and clip.
        """
        encode = partial(self.codec.encode, images, state, prompt)
        return self.sample(encode, noise, seed, selector, previous, delay, inpainting)

    def answer(self, strategy: Strategy, request: Request, images: Images, seed: int) -> Chunk:
        encode = partial(self.codec.encode, images, request.state, request.prompt)
        return self.sample(encode, None, seed, strategy.selector, request.previous, request.delay, strategy.inpainting)

    def sample(
        self,
        encode: Callable[[ArrayLike | None], Encoded],
        noise: ArrayLike | None,
        seed: int | None,
        selector: str | Selector | None,
        previous: ArrayLike | None,
        delay: int,
        inpainting: Guided | Paint | None,
    ) -> Chunk:
        """`infer`, for an observation in any form. `encode` takes the rows to inpaint."""
        horizon, width = self._horizon, self.sizes.action_width
        rule = self._selector(selector)
        encoded = encode(previous if previous is not None and np.size(previous) else None)
        if noise is None:
            noise = np.random.default_rng(seed).standard_normal((horizon, width), np.float32)
        method = Guided(beta=PAPER_BETA, denoising_steps=self._steps) if inpainting is None else inpainting
        sampler, target = self._target(encoded.previous, delay, method)
        rows, trace = self._engine.sample(
            encoded.pictures,
            encoded.tokens,
            np.pad(encoded.state, (0, width - len(encoded.state))).astype(np.float32),
            numbers("noise", noise, horizon, width).astype(np.float32),
            sampler,
            method.denoising_steps if isinstance(method, Guided) else self._steps,
            target,
        )
        if not np.isfinite(rows).all():
            raise InputError("the model's output is not finite; check the checkpoint's weights and statistics")
        actions = encoded.decode(rows)
        if rule is None:
            return Chunk(actions)
        if isinstance(rule, Consensus):
            spread = np.asarray(trace.disagreement)
            return Chunk(actions, consensus(spread, self.settings.mixture, **rule.model_dump()), disagreement=spread)
        attention = np.asarray(trace.attention)
        return Chunk(actions, soft_pointer(attention, **rule.model_dump()), attention=attention)

    def tokens(self, prompt: str, state: ArrayLike) -> list[int]:
        """What the model reads of them."""
        cameras = list(self.settings.cameras or self.description.camera_keys)
        return self.codec.encode(self.synthetic(cameras, np.size(state))[1], state, prompt, None).tokens

    def prepare(self, request: Request, images: Images) -> None:
        self.compile_for(self.codec.encode(images, request.state, request.prompt, None))

    def compile_for(self, encoded: Encoded) -> None:
        self._engine.compile_buckets(encoded.pictures)

    def _selector(self, selector: str | Selector | None) -> Selector | None:
        if isinstance(selector, str) and selector not in SELECTORS:
            raise InputError(unknown("selector", selector, SELECTORS))
        rule = SELECTORS[selector] if isinstance(selector, str) else selector
        if isinstance(rule, Consensus) and not self.settings.mixture:
            raise InputError("consensus needs a Mixture of Horizons checkpoint, and this one has no gate_out_proj")
        return rule

    def _target(self, previous: Any, delay: int, method: Guided | Paint) -> tuple[Sampler, Target | None]:
        if previous is None:
            return "plain", None
        if delay < 0:
            raise InputError(f"delay must not be negative, but is {delay}")
        old = previous[: self._horizon]
        rows: Any = np.zeros((self._horizon, self.sizes.action_width), np.float32)
        rows[: len(old), : old.shape[1]] = old
        guided = method if isinstance(method, Guided) else Guided(schedule="zeros")
        weights: Any = prefix_weights(delay, len(old), self._horizon, guided.schedule).astype(np.float32)
        beta: Any = np.float32(guided.beta)
        unguided = isinstance(method, AttentionGuided) and method.attention == "unguided"
        sampler: Sampler = "painted" if isinstance(method, Paint) else "probed" if unguided else "guided"
        return sampler, Target(rows, weights, beta)
