"""The two Gemma stacks: the backbone reads images and text once, and the expert denoises actions against it."""

from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from autohorizon_ros.model.ops import dense, product, project, unit_rms
from autohorizon_ros.model.weights import Backbone, Conditioning, Expert, GemmaLayer, Pi0Conditioning

ROPE_BASE = 10_000.0
TIME_PERIODS = (4e-3, 4.0)
MASKED = -1e30


class Prefix(NamedTuple):
    """All that the expert needs of an observation."""

    keys: list[Array]  # per layer (batch, head size, tokens): a CPU multiplies far slower by a transposed matrix
    values: list[Array]  # per layer (batch, tokens, head size)
    length: Array  # (batch,) tokens in use; the rest is padding
    position: Array  # (batch,) RoPE's position for the next token


class Packing(NamedTuple):
    """What each action token is. Constants of shape (sequences, rows); one sequence stands for all."""

    rows: NDArray[np.int_]  # its row of the chunk
    branches: NDArray[np.int_]  # tokens see each other only within a branch


def encode_prefix(backbone: Backbone, image_tokens: Array, text: Array, text_length: Array) -> Prefix:
    """Run the backbone on image tokens followed by `text` (batch, tokens), which is padded at its end."""
    words = backbone.embedding[text].astype(jnp.float32) * backbone.embedding.shape[1] ** 0.5
    x = jnp.concatenate([image_tokens, words], axis=1)
    length = image_tokens.shape[1] + text_length
    rotation = _rotation(jnp.arange(x.shape[1]), backbone.layers[0])
    prefix = Prefix([], [], length, length)
    for layer, attention_norm, mlp_norm in zip(
        backbone.layers, backbone.attention_norms, backbone.mlp_norms, strict=True
    ):
        q, k, v = _qkv(layer, unit_rms(x) * (1.0 + attention_norm.astype(x.dtype)), rotation)
        prefix.keys.append(k.mT)
        prefix.values.append(v)
        # Nothing reads the last layer's output, so the compiler drops these lines there.
        mixed = product(jax.nn.softmax(_prefix_logits(q, k.mT, length)), v)
        x += project(mixed.reshape(*x.shape[:-1], -1), layer.out)
        x += _mlp(layer, unit_rms(x) * (1.0 + mlp_norm.astype(x.dtype)))
    return prefix


def modulations(conditioning: Conditioning | Pi0Conditioning, time: Array) -> list[Array]:
    """adaRMS scale, shift and gate, (*time.shape, 3 * width), for each of the expert's norms in order.

    π0's plain norms take that form too. One more entry then begins with the time's share of its action tokens.
    """
    periods = np.geomspace(*TIME_PERIODS, len(conditioning.time_in.kernel) // 2)
    angles = time[..., None] * (2 * np.pi / periods)
    x = jnp.concatenate([jnp.sin(angles), jnp.cos(angles)], axis=-1)
    if isinstance(conditioning, Pi0Conditioning):
        zeros = jnp.zeros_like(x)
        plain = [jnp.concatenate([zeros + scale, zeros, zeros + 1], axis=-1) for scale in conditioning.norms]
        return [*plain, jnp.concatenate([dense(x, conditioning.time_in), zeros, zeros], axis=-1)]
    x = jax.nn.silu(dense(jax.nn.silu(dense(x, conditioning.time_in)), conditioning.time_out))
    norms = [norm for pair in zip(conditioning.attention_norms, conditioning.mlp_norms, strict=True) for norm in pair]
    return [dense(x, norm) for norm in (*norms, conditioning.final_norm)]


def read_actions(
    expert: Expert, prefix: Prefix, modulation: list[Array], actions: Array, packing: Packing
) -> tuple[Array, Array]:
    """Run the expert on noisy `actions` (batch, sequences, rows, width); the sequences share their prefix.

    Returns the final hidden states, and the action-to-action attention (batch, sequences, rows, rows), taken
    after the softmax over all keys and averaged over layers and heads.
    """
    x = dense(actions, expert.action_in)
    if expert.pi0 is not None:
        time = modulation[-1][..., None, : x.shape[-1]]
        x = dense(jax.nn.silu(project(x, expert.pi0.mix_in) + time), expert.pi0.mix_out)
    return _run_expert(expert, prefix, modulation, x, packing)[:2]


def append_state(expert: Expert, prefix: Prefix, modulation: list[Array], state: Array) -> Prefix:
    """π0's state token sees neither the actions nor the time, so it joins the prefix once. The batch is one."""
    assert expert.pi0 is not None
    alone = Packing(np.zeros((1, 1), int), np.zeros((1, 1), int))
    token = dense(state[:, None, None], expert.pi0.state)
    *_, keys, values = _run_expert(expert, prefix, modulation, token, alone)

    def append(cache: Array, new: Array) -> Array:
        return jnp.pad(cache, ((0, 0), (0, 1), (0, 0))).at[0, prefix.length[0]].set(new[0, 0, 0])

    keys = [append(cache.mT, new).mT for cache, new in zip(prefix.keys, keys, strict=True)]
    values = list(map(append, prefix.values, values))
    return Prefix(keys, values, prefix.length + 1, prefix.position + 1)


def _run_expert(
    expert: Expert, prefix: Prefix, modulation: list[Array], x: Array, packing: Packing
) -> tuple[Array, Array, list[Array], list[Array]]:
    batch, sequences, rows, _ = x.shape
    rotation = _rotation(prefix.position[:, None, None] + packing.rows, expert.layers[0])
    heads = len(expert.layers[0].out) // prefix.values[0].shape[-1]
    visible = (packing.branches[:, :, None] == packing.branches[:, None, :]).repeat(heads, axis=1)
    attention = jnp.zeros((batch, sequences, rows, rows))
    keys, values = [], []
    for index, layer in enumerate(expert.layers):
        normed, gate = _ada_rms(x, modulation[2 * index])
        q, k, v = _qkv(layer, normed, rotation)
        keys.append(k)
        values.append(v)
        # One softmax over two blocks of keys, so that the prefix cache is never copied.
        own = product(q, k.mT) if visible.all() else jnp.where(visible, product(q, k.mT), MASKED)
        cached = _prefix_logits(q.reshape(batch, -1, q.shape[-1]), prefix.keys[index], prefix.length)
        cached = cached.reshape(*own.shape[:-1], -1)
        peak = jax.lax.stop_gradient(jnp.maximum(own.max(-1, keepdims=True), cached.max(-1, keepdims=True)))
        own, cached = jnp.exp(own - peak), jnp.exp(cached - peak)
        total = own.sum(-1, keepdims=True) + cached.sum(-1, keepdims=True)
        from_prefix = product(cached.reshape(batch, -1, cached.shape[-1]), prefix.values[index])
        mixed = (product(own, v) + from_prefix.reshape(q.shape)) / total
        attention += (own / total).reshape(batch, sequences, rows, heads, rows).mean(axis=3)
        x += gate * project(mixed.reshape(*x.shape[:-1], -1), layer.out)
        normed, gate = _ada_rms(x, modulation[2 * index + 1])
        x += gate * _mlp(layer, normed)
    return _ada_rms(x, modulation[2 * len(expert.layers)])[0], attention / len(expert.layers), keys, values


def _ada_rms(x: Array, modulation: Array) -> tuple[Array, Array]:
    scale, shift, gate = jnp.split(modulation[..., None, :], 3, axis=-1)
    return unit_rms(x) * (1.0 + scale) + shift, gate


def _rotation(positions: Array, layer: GemmaLayer) -> tuple[Array, Array]:
    """RoPE's cosine and sine, (*positions.shape, 1, head size / 2)."""
    half = (layer.qkv.shape[1] - layer.out.shape[0]) // 4
    angles = positions[..., None, None] / ROPE_BASE ** (np.arange(half) / half)
    return jnp.cos(angles), jnp.sin(angles)


def _qkv(layer: GemmaLayer, x: Array, rotation: tuple[Array, Array]) -> tuple[Array, Array, Array]:
    """Scaled queries (..., tokens * heads, head size); keys and values (..., tokens, head size).

    All heads share one key and value head, so they can stand in one matrix as further queries.
    """
    cos, sin = rotation
    size = 2 * cos.shape[-1]
    heads = project(x, layer.qkv).reshape(*x.shape[:-1], -1, size)
    first, second = jnp.split(heads[..., :-1, :], 2, axis=-1)
    rotated = jnp.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)
    q = rotated[..., :-1, :].reshape(*x.shape[:-2], -1, size) * size**-0.5
    dtype = layer.qkv.dtype
    return q.astype(dtype), rotated[..., -1, :].astype(dtype), heads[..., -1, :].astype(dtype)


def _prefix_logits(q: Array, keys: Array, length: Array) -> Array:
    return jnp.where(jnp.arange(keys.shape[-1]) < length[:, None, None], product(q, keys), MASKED)


def _mlp(layer: GemmaLayer, x: Array) -> Array:
    halves = (jnp.split(project(x, kernel), 2, axis=-1) for kernel in layer.gate_up)
    return reduce(
        jnp.add, (project(jax.nn.gelu(gate) * up, down) for (gate, up), down in zip(halves, layer.down, strict=True))
    )
