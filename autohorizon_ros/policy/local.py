"""A policy that runs in this process: openpi's transforms around our engine."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from autohorizon_ros.control.exchange import Chunk, Request
from autohorizon_ros.control.strategies import Attention, AttentionGuided, Consensus, Guided, Paint, Selector, Strategy
from autohorizon_ros.errors import InputError, unknown
from autohorizon_ros.horizon import consensus, prefix_weights, soft_pointer
from autohorizon_ros.model.engine import Engine, Sampler
from autohorizon_ros.model.samplers import Target
from autohorizon_ros.policy.images import letterbox
from autohorizon_ros.policy.openpi import Parameters, read_statistics
from autohorizon_ros.policy.transforms import ActionCoding, PromptCoding
from autohorizon_ros.settings.policy import CameraKey, ModelSettings

CAMERA_KEYS: tuple[str, ...] = get_args(CameraKey)
DENOISING_STEPS = 10
PAPER_BETA = 5.0
SELECTORS: dict[str, Selector] = {"attention": Attention(), "consensus": Consensus()}

Images = Mapping[str, NDArray[np.uint8]]


class Policy:
    def __init__(self, checkpoint: Path, settings: ModelSettings) -> None:
        self.settings = settings
        self.joints = len(settings.relative)
        state, actions = read_statistics(checkpoint, settings.statistics, self.joints)
        self.state_range = state.low, state.high
        self._typical_state = (state.low + state.high) / 2
        self._actions = ActionCoding(actions, np.array(settings.relative))
        self._prompts = PromptCoding(settings.tokenizer, state if settings.state_in_prompt else None)
        parameters = Parameters(checkpoint)
        self.sizes = parameters.sizes
        self._require_consistent(checkpoint)  # before minutes of reading
        horizons = settings.mixture or (settings.horizon,)
        self._engine = Engine(lambda: parameters.read(settings.dtype), horizons, settings.max_tokens)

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
        horizon, width = self.settings.horizon, self.sizes.action_width
        rule = self._selector(selector)
        joints = _numbers("state", state, self.joints)
        if noise is None:
            noise = np.random.default_rng(seed).standard_normal((horizon, width), np.float32)
        method = Guided(beta=PAPER_BETA) if inpainting is None else inpainting
        sampler, target = self._target(previous, delay, joints, method)
        rows, trace = self._engine.sample(
            self._pictures(images),
            self.tokens(prompt, joints),
            _numbers("noise", noise, horizon, width).astype(np.float32),
            sampler,
            method.denoising_steps if isinstance(method, Guided) else DENOISING_STEPS,
            target,
        )
        if not np.isfinite(rows).all():
            raise InputError("the model's output is not finite; check the checkpoint's weights and statistics")
        actions = self._actions.decode(rows, joints)
        if rule is None:
            return Chunk(actions)
        if isinstance(rule, Consensus):
            spread = np.asarray(trace.disagreement)
            return Chunk(actions, consensus(spread, self.settings.mixture, **rule.model_dump()), disagreement=spread)
        attention = np.asarray(trace.attention)
        return Chunk(actions, soft_pointer(attention, **rule.model_dump()), attention=attention)

    def answer(self, strategy: Strategy, request: Request, images: Images, seed: int) -> Chunk:
        return self.infer(
            images,
            request.state,
            request.prompt,
            seed=seed,
            selector=strategy.selector,
            previous=request.previous,
            delay=request.delay,
            inpainting=strategy.inpainting,
        )

    def tokens(self, prompt: str, state: ArrayLike) -> list[int]:
        tokens = self._prompts.encode(prompt, _numbers("state", state, self.joints))
        if len(tokens) > self.settings.max_tokens:
            raise InputError(
                f"the prompt takes {len(tokens)} tokens with the state, but the policy reads at most "
                f"{self.settings.max_tokens}; shorten it"
            )
        return tokens

    def warm_up(self, strategy: Strategy, cameras: list[str]) -> float:
        """Compile all that `strategy` can need with these cameras. Returns the seconds that a call then takes."""
        strategy.require_fit(self.settings.horizon, bool(self.settings.mixture))
        images = dict.fromkeys(cameras, np.zeros((self.sizes.image, self.sizes.image, 3), np.uint8))
        self._engine.compile_buckets(self._pictures(images))
        rows = [0] if strategy.inpainting is None else [0, 1]
        for count in (*rows, rows[-1]):
            started = time.perf_counter()
            previous = np.tile(self._typical_state, (count, 1))
            self.answer(strategy, Request(0, 0.0, "", self._typical_state, previous, count), images, seed=0)
        return time.perf_counter() - started

    def _require_consistent(self, checkpoint: Path) -> None:
        settings, sizes = self.settings, self.sizes
        if self.joints > sizes.action_width:
            raise InputError(f"`relative` lists {self.joints} joints, but the model has {sizes.action_width} channels")
        self._prompts.require_fit(sizes.vocabulary)
        if sizes.gated != bool(settings.mixture):
            has = "has a gate, so set `mixture` to its horizons" if sizes.gated else "has no gate for `mixture`"
            raise InputError(f"{checkpoint} {has} (gate_out_proj, Mixture of Horizons)")

    def _selector(self, selector: str | Selector | None) -> Selector | None:
        if isinstance(selector, str) and selector not in SELECTORS:
            raise InputError(unknown("selector", selector, SELECTORS))
        rule = SELECTORS[selector] if isinstance(selector, str) else selector
        if isinstance(rule, Consensus) and not self.settings.mixture:
            raise InputError("consensus needs a Mixture of Horizons checkpoint, and this one has no gate_out_proj")
        return rule

    def _pictures(self, images: Images) -> NDArray[np.uint8]:
        if not images:
            raise InputError(f"there are no images; give some of {', '.join(CAMERA_KEYS)}")
        for key, image in images.items():
            if key not in CAMERA_KEYS:
                raise InputError(unknown("camera key", key, CAMERA_KEYS))
            if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
                raise InputError(f"{key} must be uint8 of shape (height, width, 3), not {image.dtype} {image.shape}")
        return np.stack([letterbox(images[key], self.sizes.image) for key in CAMERA_KEYS if key in images])

    def _target(
        self, previous: ArrayLike | None, delay: int, state: NDArray[np.float64], method: Guided | Paint
    ) -> tuple[Sampler, Target | None]:
        if previous is None or not np.size(previous):
            return "plain", None
        if delay < 0:
            raise InputError(f"delay must not be negative, but is {delay}")
        horizon = self.settings.horizon
        old = _numbers("previous", previous, np.shape(previous)[0], self.joints)[:horizon]
        rows: Any = np.zeros((horizon, self.sizes.action_width), np.float32)
        rows[: len(old), : self.joints] = self._actions.encode(old, state)  # re-anchored to this very state
        guided = method if isinstance(method, Guided) else Guided(schedule="zeros")
        weights: Any = prefix_weights(delay, len(old), horizon, guided.schedule).astype(np.float32)
        beta: Any = np.float32(guided.beta)
        unguided = isinstance(method, AttentionGuided) and method.attention == "unguided"
        sampler: Sampler = "painted" if isinstance(method, Paint) else "probed" if unguided else "guided"
        return sampler, Target(rows, weights, beta)


def _numbers(name: str, values: ArrayLike, *shape: int) -> NDArray[np.float64]:
    array = np.asarray(values, np.float64)
    if array.shape != shape:
        raise InputError(f"{name} must have shape {shape}, not {array.shape}")
    if not np.isfinite(array).all():
        raise InputError(f"{name} is not finite")
    return array
