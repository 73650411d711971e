"""Collects demonstrations, and turns them into what the network reads."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from autohorizon_ros.policy.transforms import ActionCoding, PromptCoding
from autohorizon_ros.training.demonstrations import Example, demonstrate
from autohorizon_ros.workers import on_all_cores


def collect(cache: Path, demonstrations: int, image_size: int) -> dict[str, NDArray[Any]]:
    """The fields of `Example`, stacked. They are kept in `cache`, for a run that resumes."""
    if not cache.exists():
        runs = on_all_cores(partial(demonstrate, image_size=image_size), range(demonstrations))
        examples = [example for run in tqdm(runs, "demonstrations", demonstrations) for example in run]
        partial_file = cache.with_suffix(".partial.npz")
        columns: dict[str, Any] = dict(zip(Example._fields, zip(*examples, strict=True), strict=True))
        np.savez(partial_file, **columns)
        partial_file.rename(cache)
    with np.load(cache) as file:
        return dict(file)


def encode(data: dict[str, NDArray[Any]], prompts: PromptCoding, actions: ActionCoding) -> tuple[NDArray[Any], ...]:
    """The columns of a `network.Batch`, for all examples."""
    texts = list(map(prompts.encode, data["prompt"], data["state"]))
    lengths = np.array(list(map(len, texts)), np.int32)
    padded = np.zeros((len(texts), lengths.max()), np.int32)
    padded[np.arange(lengths.max()) < lengths[:, None]] = np.concatenate(texts)
    return data["images"], padded, lengths, actions.encode(data["actions"], data["state"]).astype(np.float32)
