"""The transforms of a TrainConfig, run by the user's own openpi in the order in which it runs them."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from openpi import transforms
from openpi.models import gemma
from openpi.shared import normalize
from openpi.training import config

from autohorizon_ros.errors import InputError
from autohorizon_ros.policy.observations import message_of, numbers, prompt_of
from autohorizon_ros.policy.source import Images
from autohorizon_ros.policy.transforms import Encoded, checked_prompt, prompt_too_long
from autohorizon_ros.settings.policy import OPENPI_CAMERAS
from autohorizon_ros.settings.resolution import Resolution

IMAGE_SIZE = 224
ROUND_TRIP = 1e-3  # by which rows may change on their way through the input and the output transforms


class TrainConfigCodec:
    camera_keys: tuple[str, ...] = OPENPI_CAMERAS

    def __init__(self, name: str, folder: Path, resolution: Resolution) -> None:
        self._name = source = f"openpi config {name}"
        with self._running("loading it"):
            train = config.get_config(name)
            model, kind = train.model, train.model.model_type.value
            if kind not in ("pi0", "pi05"):
                raise InputError(f"{source} is for {kind}; we run π0 and π0.5")
            data = train.data.create(train.assets_dirs, model)
            statistics = normalize.load(folder / "assets" / data.asset_id)
            self._state_width = len(np.trim_zeros(np.abs(statistics["state"].mean) + statistics["state"].std, "b"))
            variants = map(gemma.get_config, (model.paligemma_variant, model.action_expert_variant))
            adapters = [variant.lora_configs.get("attn") for variant in variants]
        backbone, expert = (float(adapter.scaling_value) if adapter else 1.0 for adapter in adapters)
        self.lora_scales, self.pi0, self.metadata = (backbone, expert), kind == "pi0", train.policy_metadata or {}
        resolution.insist(source, horizon=model.action_horizon, max_tokens=model.max_token_len)
        resolution.insist(source, statistics=data.asset_id, state_in_prompt=bool(model.discrete_state_input))
        self._settings, self._horizon = resolution.settings, model.action_horizon
        scaling = {"norm_stats": statistics, "use_quantiles": data.use_quantile_norm}
        inputs = [
            *data.data_transforms.inputs,
            self._whole_state,
            transforms.Normalize(**scaling),
            *data.model_transforms.inputs,
        ]
        outputs = [*data.model_transforms.outputs, transforms.Unnormalize(**scaling), *data.data_transforms.outputs]
        self._inputs, self._outputs = transforms.compose(inputs), transforms.compose(outputs)
        self._keys = [step.structure for step in data.repack_transforms.inputs if hasattr(step, "structure")]

    def encode(self, images: Images, state: ArrayLike, prompt: str, previous: ArrayLike | None) -> Encoded:
        return self.encode_message(message_of(images, state, prompt, self._settings), previous)

    def encode_message(self, observation: Mapping[str, Any], previous: ArrayLike | None) -> Encoded:
        message = copy.deepcopy(dict(observation))  # transforms write into it
        if "prompt" in message:
            checked_prompt(prompt_of(message))
        if previous is not None:
            old = numbers("previous", previous, -1, -1)[: self._horizon]
            message["actions"] = np.pad(old, ((0, self._horizon - len(old)), (0, 0)), "edge")
        advice = f"; check `cameras`, `state_key` and `image_layout`, for it was trained on {self._keys}"
        with self._running("its input transforms", advice):
            inputs = self._inputs(message)
            keys = [key for key in self.camera_keys if inputs["image_mask"].get(key, True)]
            pictures = np.stack([_pixels(np.asarray(inputs["image"][key])) for key in keys])
            used, state = np.asarray(inputs["tokenized_prompt_mask"]), numbers("state", inputs["state"], -1)
        if used.all():
            raise prompt_too_long(len(used))

        def decode(rows: NDArray[Any]) -> NDArray[np.float64]:
            with self._running("its output transforms"):
                outputs = self._outputs({"state": state.astype(np.float32), "actions": np.array(rows)})
                return numbers("the actions", outputs["actions"], -1, -1)

        rows = None
        if previous is not None:
            rows = inputs.get("actions")
            back = np.empty(0) if rows is None else decode(rows)[: len(old)]
            if back.shape != old.shape or np.abs(back - old).max() > ROUND_TRIP:
                raise InputError(f"{self._name} cannot inpaint: its transforms do not carry `actions` in and back out")
            rows = rows[: len(old)]
        return Encoded(pictures, np.asarray(inputs["tokenized_prompt"])[used].tolist(), state, rows, decode)

    def _whole_state(self, data: dict[str, Any]) -> dict[str, Any]:
        """openpi would normalise a narrower state with the first of its statistics, and say nothing."""
        if len(data["state"]) < self._state_width:
            raise InputError(f"{self._name} takes a state of {self._state_width} values, not {len(data['state'])}")
        return data

    @contextmanager
    def _running(self, what: str, advice: str = "") -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # it is the user's code
            raise InputError(f"{self._name}: {what} raised {type(error).__name__}: {error}{advice}") from error


def _pixels(image: NDArray[Any]) -> NDArray[Any]:
    """openpi's model takes uint8, or floats from -1 to 1."""
    if image.shape != (IMAGE_SIZE, IMAGE_SIZE, 3):
        raise ValueError(f"a picture came out in the shape {image.shape}")
    return image if image.dtype == np.uint8 else (image.astype(np.float32) + 1) * 127.5
