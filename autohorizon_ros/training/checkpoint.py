"""Writes a checkpoint in openpi's layout."""

import json
from collections.abc import Mapping
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp
from numpy.typing import ArrayLike, NDArray

from autohorizon_ros.checkpoints.statistics import STATISTICS_FILE
from autohorizon_ros.model.layout import Sizes
from autohorizon_ros.model.weights import Weights, arrange


def tensors_of(weights: Weights, sizes: Sizes) -> dict[str, NDArray[np.float32]]:
    """Undo `arrange`."""
    shapes = {name: jax.ShapeDtypeStruct(shape, jnp.float32) for name, shape in sizes.shapes().items()}
    inverse = jax.linear_transpose(lambda tensors: arrange(tensors.__getitem__, jnp, sizes.gated, sizes.pi0), shapes)
    return dict(jax.device_get(jax.jit(inverse)(weights)[0]))


def write_parameters(checkpoint: Path, tensors: Mapping[str, ArrayLike]) -> None:
    tree: dict[str, object] = {}
    for name, tensor in tensors.items():
        *folders, leaf = name.split("/")
        node = tree
        for folder in folders:
            node = node.setdefault(folder, {})  # type: ignore[assignment]
        node[leaf] = tensor
    with ocp.PyTreeCheckpointer() as checkpointer:
        checkpointer.save(checkpoint.resolve() / "params", {"params": tree}, force=True)
    for marker in checkpoint.glob("params/commit_success.txt"):  # Orbax writes the absolute path into it
        marker.write_text("")


def write_statistics(checkpoint: Path, state: NDArray[np.float64], actions: NDArray[np.float64]) -> None:
    """Both are samples, (count, joints). Relative channels of `actions` are already offsets."""
    statistics = {
        part: {
            "mean": values.mean(axis=0).tolist(),
            "std": values.std(axis=0).tolist(),
            "q01": np.quantile(values, 0.01, axis=0).tolist(),
            "q99": np.quantile(values, 0.99, axis=0).tolist(),
        }
        for part, values in (("state", state), ("actions", actions))
    }
    path = checkpoint / "assets" / "yam" / STATISTICS_FILE
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"norm_stats": statistics}, indent=2) + "\n")
