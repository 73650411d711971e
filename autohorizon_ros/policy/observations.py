"""Observations as maps, in the forms that openpi's clients and transforms use."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from autohorizon_ros.errors import InputError, unknown
from autohorizon_ros.policy.source import Images
from autohorizon_ros.settings.policy import NESTING, PolicySettings, flattened

STATE_KEYS = ("state", "observation/state", "observation.state")
# What openpi's LIBERO and ALOHA clients call their cameras, and what checkpoints for those robots do.
CLIENT_CAMERAS = {
    "observation/image": ("base_0_rgb", "observation.images.image"),
    "observation/wrist_image": ("left_wrist_0_rgb", "observation.images.image2", "observation.images.wrist_image"),
    "cam_high": ("base_0_rgb", "observation.images.cam_high"),
    "cam_left_wrist": ("left_wrist_0_rgb", "observation.images.cam_left_wrist"),
    "cam_right_wrist": ("right_wrist_0_rgb", "observation.images.cam_right_wrist"),
    "cam_low": ("observation.images.cam_low",),
}
DROPPED = "cam_low"  # by openpi's own ALOHA transform


def message_of(images: Images, state: ArrayLike, prompt: str, settings: PolicySettings) -> dict[str, Any]:
    """For someone else's transforms, with the keys and the layout that the policy file gives."""
    pictures = {key: p.transpose(2, 0, 1) if settings.image_layout == "chw" else p for key, p in images.items()}
    message: dict[str, Any] = {"prompt": prompt}
    for key, value in {settings.state_key: np.array(state), **pictures}.items():
        group, nested, name = key.rpartition(NESTING)
        (message.setdefault(group, {}) if nested else message)[name] = value
    return message


def parts_of(
    observation: Mapping[str, Any], camera_keys: Sequence[str], cameras: Mapping[str, str]
) -> tuple[Images, ArrayLike, str]:
    """A camera may go by the checkpoint's key, the station's name or a standard client's. None is dropped unseen."""
    images = {}
    for path, value in flattened(observation).items():
        if isinstance(value, np.ndarray) and value.ndim >= 3:
            name = path.rpartition(NESTING)[2]
            meanings = (name, *(key for key in cameras if cameras[key] == name), *CLIENT_CAMERAS.get(name, ()))
            key = next((key for key in meanings if key in camera_keys), None)
            if key is None and name != DROPPED:
                raise InputError(unknown("camera key", name, camera_keys))
            if key in images:
                raise InputError(f"the observation has two pictures for {key}")
            if key is not None:
                images[key] = _rgb(value)
    if missing := [key for key in cameras if key not in images]:
        raise InputError(f"the observation has no picture for {missing[0]}")
    states = [observation[key] for key in STATE_KEYS if key in observation]
    if len(states) != 1:
        raise InputError(f"the observation needs exactly one of {', '.join(STATE_KEYS)}")
    return images, states[0], prompt_of(observation)


def prompt_of(observation: Mapping[str, Any]) -> str:
    prompt = observation.get("prompt")
    prompt = prompt.item() if isinstance(prompt, np.ndarray) and prompt.size == 1 else prompt
    if not isinstance(prompt, str):
        raise InputError("the observation has no `prompt` text, and the server was started without --prompt")
    return prompt


def _rgb(image: NDArray[Any]) -> NDArray[np.uint8]:
    """openpi's transforms take floats from 0 to 1, and colours first, too."""
    if image.dtype.kind == "f":
        if not ((image >= 0) & (image <= 1)).all():
            raise InputError("a picture of floats must lie between 0 and 1")
        image = (255 * image).astype(np.uint8)
    return np.moveaxis(image, 0, -1) if image.shape[0] == 3 else image


def numbers(name: str, values: ArrayLike, *shape: int) -> NDArray[np.float64]:
    """-1 stands for any length."""
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array of numbers") from error
    if array.ndim != len(shape) or any(
        wanted not in (-1, size) for wanted, size in zip(shape, array.shape, strict=True)
    ):
        raise InputError(f"{name} must have shape {shape}, not {array.shape}")
    if not np.isfinite(array).all():
        raise InputError(f"{name} is not finite")
    return array
