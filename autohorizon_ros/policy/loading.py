"""Puts a checkpoint's tensors, statistics, tokenizer and conventions together. All is checked before the long read."""

from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import jax
import numpy as np

from autohorizon_ros.checkpoints import lerobot, statistics
from autohorizon_ros.checkpoints.checkpoint import Checkpoint
from autohorizon_ros.checkpoints.location import fingerprint, knows_only_the_simulation
from autohorizon_ros.checkpoints.parameters import Parameters, open_parameters
from autohorizon_ros.checkpoints.pytorch import PyTorchParameters
from autohorizon_ros.checkpoints.tokenizers import Tokenizer, find_tokenizer
from autohorizon_ros.errors import InputError, unknown
from autohorizon_ros.model.engine import Engine, arranged
from autohorizon_ros.model.layout import Sizes
from autohorizon_ros.policy import images
from autohorizon_ros.policy.local import DENOISING_STEPS, Policy
from autohorizon_ros.policy.source import Description
from autohorizon_ros.policy.transforms import ActionCoding, Codec, PromptCoding, StandardCodec

LEROBOT_04_BORDER = -255.0  # it pads with -1 before it maps 0…1 to -1…1


def load(name: str | PathLike[str], file: Path | None, openpi_config: str | None = None, **overrides: object) -> Policy:
    checkpoint = Checkpoint(name, file, **overrides)
    folder, resolution = checkpoint.folder, checkpoint.resolution
    codec: Codec
    if openpi_config:
        from autohorizon_ros.policy.train_config import TrainConfigCodec  # only this needs openpi

        if checkpoint.lerobot:
            raise InputError(f"{folder} is a LeRobot checkpoint, to which no openpi config applies")
        codec = configured = TrainConfigCodec(openpi_config, folder, resolution)
        parameters = open_parameters(folder, configured.lora_scales)
        configured.camera_keys = _camera_keys(checkpoint, parameters.sizes)
        if parameters.sizes.pi0 != configured.pi0:
            raise InputError(f"of {folder} and openpi config {openpi_config}, one is for π0 and the other for π0.5")
        facts: dict[str, Any] = {}
    else:
        parameters = open_parameters(folder)
        codec = standard = _standard_codec(checkpoint, parameters.sizes, _camera_keys(checkpoint, parameters.sizes))
        facts = _facts(checkpoint, standard, parameters.sizes)

    settings, sizes = checkpoint.settings, parameters.sizes
    assert settings.horizon is not None
    assert settings.max_tokens is not None
    if sizes.gated != bool(settings.mixture):
        has = "has a gate, so set `mixture` to its horizons" if sizes.gated else "has no gate for `mixture`"
        raise InputError(f"{folder} {has} (gate_out_proj, Mixture of Horizons)")
    description = Description(
        name=str(folder),
        kind=_kind(checkpoint, parameters),
        device=jax.devices()[0].device_kind,
        sampling_modes=["plain", "attention", "guided", "paint", *(["consensus"] if sizes.gated else [])],
        simulation_only=knows_only_the_simulation(folder),
        fingerprint=fingerprint(folder),
        **facts,
    )
    resolution.default("the default", dtype=settings.dtype)
    engine = Engine(
        lambda: arranged(parameters.reader(settings.dtype), sizes),
        settings.mixture or (settings.horizon,),
        settings.max_tokens,
        settings.camera_slots and settings.camera_slots * (sizes.image // sizes.patch) ** 2 + settings.max_tokens,
    )
    steps = checkpoint.lerobot.config.num_inference_steps if checkpoint.lerobot else DENOISING_STEPS
    return Policy(engine, codec, sizes, steps, description, resolution)


def _camera_keys(checkpoint: Checkpoint, sizes: Sizes) -> tuple[str, ...]:
    """The authors of Mixture of Horizons number the actions on from the padded prefix, so its cameras' slots count.

    Their code has only two. The mixtures of `autohorizon train`, which have smaller pictures, follow openpi.
    """
    if sizes.gated and sizes.image == Sizes.image:
        checkpoint.resolution.default("the code of Mixture of Horizons", camera_slots=2)
    elif checkpoint.settings.camera_slots:
        raise InputError(
            f"`camera_slots` is for the checkpoints of Mixture of Horizons' code, and {checkpoint.folder} is none"
        )
    return checkpoint.camera_keys[: checkpoint.settings.camera_slots]


def _standard_codec(checkpoint: Checkpoint, sizes: Sizes, camera_keys: tuple[str, ...]) -> StandardCodec:
    folder, resolution, pipeline = checkpoint.folder, checkpoint.resolution, checkpoint.lerobot
    if sizes.pi0:
        resolution.insist("the tensors, which are π0's", state_in_prompt=False)
    resolution.default("openpi's default", max_tokens=48 if sizes.pi0 else 200)
    settings = checkpoint.require("horizon", "relative", "state_in_prompt")
    assert settings.max_tokens is not None
    relative, least_bins = np.array(settings.relative), 0
    resize: Any = partial(images.letterbox, size=sizes.image)
    if pipeline is None:
        state, actions, file = statistics.openpi_statistics(folder, settings.statistics, len(relative), sizes.pi0)
        resolution.default(str(file), statistics=str(file.parent.relative_to(folder / "assets")))
        statistics.require_plausible_mask(relative, state, actions)
    else:
        if pipeline.config.image_resolution != (sizes.image, sizes.image):
            raise InputError(f"{folder}: image_resolution is not the {sizes.image} pixels that its tensors are for")
        state = statistics.lerobot_statistics(pipeline, lerobot.STATE, pipeline.state_width)
        actions = statistics.lerobot_statistics(pipeline, lerobot.ACTION, len(relative))
        border, least_bins = (LEROBOT_04_BORDER, pipeline.config.max_state_dim) if settings.lerobot == "0.4" else (0, 0)
        resize = partial(images.lerobot_letterbox, size=sizes.image, border=border)
    if (widest := max(len(relative), len(state.origin))) > sizes.action_width:
        raise InputError(f"the statistics have {widest} channels, but the model has {sizes.action_width}")
    if relative[len(state.origin) :].any():
        raise InputError(f"`relative` marks a channel beyond the {len(state.origin)} of the state")
    for key in settings.cameras or ():
        if key not in camera_keys:
            raise InputError(f"cameras: {unknown('camera key', key, camera_keys)}")
    path = find_tokenizer(folder, settings.tokenizer, pipeline.tokenizer_name if pipeline else "")
    resolution.override(resolution.sources.get("tokenizer", "a search"), tokenizer=path)
    prompts = PromptCoding(Tokenizer(path, sizes.vocabulary), state if settings.state_in_prompt else None, least_bins)
    coding = ActionCoding(actions, relative)
    return StandardCodec(camera_keys, settings.cameras or {}, resize, state, prompts, coding, settings.max_tokens)


def _facts(checkpoint: Checkpoint, codec: StandardCodec, sizes: Sizes) -> dict[str, Any]:
    neither = np.empty(0), np.empty(0)
    (low, high), (action_low, action_high) = (s.usual_range or neither for s in (codec.state, codec.actions.scaling))
    return {
        "camera_keys": codec.camera_keys,
        "image_size": sizes.image,
        "resize_rule": images.AS_THEY_ARE if checkpoint.lerobot else images.LETTERBOX,
        "joints": len(codec.actions.relative),
        "joint_names": (checkpoint.lerobot and checkpoint.lerobot.config.action_feature_names) or [],
        "state_width": len(codec.state.origin),
        "state_low": low.tolist(),
        "state_high": high.tolist(),
        "action_low": action_low.tolist(),
        "action_high": action_high.tolist(),
    }


def _kind(checkpoint: Checkpoint, parameters: Parameters) -> str:
    library = "LeRobot" if checkpoint.lerobot else "openpi"
    library += " PyTorch" if isinstance(parameters, PyTorchParameters) and not checkpoint.lerobot else ""
    return f"{library} {'π0' if parameters.sizes.pi0 else 'π0.5'}{' Mixture of Horizons' * parameters.sizes.gated}"
