"""The small network: its sizes, its first weights and its loss."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from autohorizon_ros.model import flow, gemma, siglip
from autohorizon_ros.model.layout import Sizes
from autohorizon_ros.model.weights import Conditioning, Weights, arrange

SIZES = Sizes(
    image=64,
    patch=16,
    vision_depth=1,
    vision_width=96,
    vision_heads=2,
    vision_mlp=192,
    vocabulary=320,
    depth=3,
    heads=4,
    head_size=32,
    backbone_width=96,
    backbone_mlp=192,
    expert_width=96,
    expert_mlp=192,
    action_width=14,
)
BALANCE_WEIGHT = 1e-3

Batch = tuple[Array, Array, Array, Array]  # images, text, text length, normalised actions


def initial_weights(bin_tokens: list[int], rng: np.random.Generator) -> Weights:
    """`bin_tokens` are the tokens of the state bins, in ascending order."""
    shapes = SIZES.shapes()

    def constant(name: str) -> NDArray[np.float32]:
        return np.full(shapes[name], name.endswith("scale") and "/img/" in name, np.float32)

    weights: Weights = arrange(constant, np, gated=False)
    for matrix in jax.tree.leaves(weights):
        if matrix.ndim == 2:
            matrix[:] = rng.normal(0, len(matrix) ** -0.5, matrix.shape)
    backbone, vision, expert, conditioning = weights
    assert isinstance(conditioning, Conditioning)
    width = SIZES.backbone_width
    embedding = rng.normal(0, 1, backbone.embedding.shape)
    # Neighbouring bins start alike, so the network need not learn 257 unrelated words.
    phases = np.linspace(-1, 1, len(bin_tokens))[:, None] * rng.normal(0, 2, width) + rng.uniform(0, 2 * np.pi, width)
    embedding[bin_tokens] = 2**0.5 * np.sin(phases)
    backbone.embedding[:] = embedding * width**-0.5
    vision.positions[:] = rng.normal(0, 0.3, vision.positions.shape)
    vision.patches.kernel[:] *= 3  # the pictures have little contrast
    # RoPE can tell the rows apart only through what their tokens have in common.
    expert.action_in.bias[:] = rng.normal(0, 1, SIZES.expert_width)
    expert.action_out.kernel[:] *= 0.1
    for norm in (*conditioning.attention_norms, *conditioning.mlp_norms, conditioning.final_norm):
        norm.kernel[:] = 0
        norm.bias[2 * SIZES.expert_width :] = 0.5  # open gates let the observation in from the first step
    return weights


def loss(weights: Weights, batch: Batch, key: Array, horizons: tuple[int, ...], samples: int) -> Array:
    """Flow matching, with `samples` draws of noise and time for each pass over the prefix.

    A mixture adds the error of each branch alone and the imbalance of the gate, as in arXiv 2511.19433.
    """
    images, text, length, actions = batch
    prefix = gemma.encode_prefix(weights.backbone, siglip.encode_images(weights.vision, images), text, length)
    time_key, noise_key = jax.random.split(key)
    time = 0.001 + 0.999 * jax.random.uniform(time_key, (len(actions), samples)) ** (1 / 1.5)  # Beta(1.5, 1)
    noise = jax.random.normal(noise_key, (len(actions), samples, *actions.shape[1:]))
    target = noise - actions[:, None]
    x = actions[:, None] + time[..., None, None] * target
    branches = flow.branches(weights.expert, prefix, gemma.modulations(weights.conditioning, time), x, horizons)
    fused = flow.fuse(branches.velocities, branches.logits, horizons)
    error = jnp.square(fused.velocity - target).mean()
    if len(horizons) == 1:
        return error
    row_errors = jnp.square(branches.velocities - target[:, :, None]).mean(axis=(0, 1, 4))
    alone = row_errors.mean(axis=1, where=flow.active_rows(horizons)).sum()
    return error + alone + BALANCE_WEIGHT * imbalance(fused.shares.mean(axis=(0, 1)), horizons)


def imbalance(shares: Array, horizons: tuple[int, ...]) -> Array:
    """The squared coefficient of variation of the branches' `shares` (branches, rows) between two horizons."""
    starts = (0, *horizons)
    pieces = [shares[m:, starts[m] : starts[m + 1]].mean(axis=1) for m in range(len(horizons) - 1)]
    return jnp.mean(jnp.stack([piece.var(ddof=1) / (piece.mean() ** 2 + 1e-10) for piece in pieces]))
