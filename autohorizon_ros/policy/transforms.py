"""Between robot units and what the model reads and writes, for a checkpoint whose transforms are the standard ones."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from autohorizon_ros.checkpoints.statistics import Scaling
from autohorizon_ros.checkpoints.tokenizers import Tokenizer
from autohorizon_ros.errors import InputError, unknown
from autohorizon_ros.policy.images import each
from autohorizon_ros.policy.observations import numbers, parts_of
from autohorizon_ros.policy.source import Images

STATE_BINS = np.linspace(-1, 1, 257)[:-1]
MAX_PROMPT = 10_000  # characters


class Encoded(NamedTuple):
    pictures: NDArray[Any]  # (cameras, size, size, 3), from 0 to 255, without masked ones
    tokens: list[int]
    state: NDArray[Any]  # normalised
    previous: NDArray[Any] | None  # the rows to inpaint, normalised
    decode: Callable[[NDArray[np.float32]], NDArray[np.float64]]  # from the model's rows to the robot's


class Codec(Protocol):
    @property
    def metadata(self) -> Mapping[str, Any]:
        """For a server to pass on to its clients."""

    def encode(self, images: Images, state: ArrayLike, prompt: str, previous: ArrayLike | None) -> Encoded: ...

    def encode_message(self, observation: Mapping[str, Any], previous: ArrayLike | None) -> Encoded:
        """From an observation as openpi's clients send it."""


@dataclass(frozen=True)
class ActionCoding:
    """Rows (..., rows, joints). On `relative` channels every row is an offset from the observed state."""

    scaling: Scaling
    relative: NDArray[np.bool_]

    def encode(self, rows: NDArray[np.float64], state: NDArray[np.float64]) -> NDArray[np.float64]:
        return self.scaling.normalise(rows - self._anchor(state))

    def decode(self, model_rows: NDArray[np.floating], state: NDArray[np.float64]) -> NDArray[np.float64]:
        """Also drops the model's padding columns."""
        return self.scaling.restore(model_rows[..., : len(self.relative)]) + self._anchor(state)

    def _anchor(self, state: NDArray[np.float64]) -> NDArray[np.float64]:
        """The state may have another width than the actions."""
        return (state.take(np.arange(len(self.relative)), axis=-1, mode="clip") * self.relative)[..., None, :]


@dataclass(frozen=True)
class PromptCoding:
    """Tokens of the prompt, which carries the binned state unless `state` is None."""

    tokenizer: Tokenizer
    state: Scaling | None
    least_bins: int = 0  # the normalised state is padded with zeros to this width

    def encode(self, prompt: str, state: NDArray[np.float64]) -> list[int]:
        text, tokenizer = prompt.strip().replace("_", " ").replace("\n", " "), self.tokenizer
        if self.state is None:
            return [tokenizer.beginning, *tokenizer.encode(text), *tokenizer.encode("\n")]
        values = np.pad(self.state.normalise(state), (0, max(self.least_bins - len(state), 0)))
        bins = " ".join(map(str, np.digitize(values, STATE_BINS) - 1))
        return [tokenizer.beginning, *tokenizer.encode(f"Task: {text}, State: {bins};\nAction: ")]


@dataclass(frozen=True)
class StandardCodec:
    camera_keys: tuple[str, ...]  # in the model's order
    cameras: Mapping[str, str]  # those that it was trained with, by key, if that is known
    resize: Callable[[NDArray[np.uint8]], NDArray[Any]]
    state: Scaling
    prompts: PromptCoding
    actions: ActionCoding
    max_tokens: int
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def encode(self, images: Images, state: ArrayLike, prompt: str, previous: ArrayLike | None) -> Encoded:
        joints, rows = numbers("state", state, len(self.state.origin)), None
        if previous is not None:  # re-anchored to this very state
            rows = self.actions.encode(numbers("previous", previous, -1, len(self.actions.relative)), joints)
        tokens = self.prompts.encode(checked_prompt(prompt), joints)
        if len(tokens) > self.max_tokens:
            raise prompt_too_long(self.max_tokens)
        decode = partial(self.actions.decode, state=joints)
        return Encoded(self._pictures(images), tokens, self.state.normalise(joints), rows, decode)

    def encode_message(self, observation: Mapping[str, Any], previous: ArrayLike | None) -> Encoded:
        return self.encode(*parts_of(observation, self.camera_keys, self.cameras), previous)

    def _pictures(self, images: Images) -> NDArray[Any]:
        if not images:
            raise InputError(f"there are no images; give some of {', '.join(self.camera_keys)}")
        for key, image in images.items():
            if key not in self.camera_keys:
                raise InputError(unknown("camera key", key, self.camera_keys))
            if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
                raise InputError(f"{key} must be uint8 of shape (height, width, 3), not {image.dtype} {image.shape}")
        return np.stack(each(self.resize, [images[key] for key in self.camera_keys if key in images]))


def checked_prompt(prompt: str) -> str:
    if len(prompt) > MAX_PROMPT:
        raise InputError(f"the prompt has {len(prompt)} characters, and the limit is {MAX_PROMPT}; shorten it")
    return prompt


def prompt_too_long(max_tokens: int) -> InputError:
    return InputError(
        f"the policy reads at most {max_tokens} tokens, and would cut off the prompt or the state; shorten it"
    )
