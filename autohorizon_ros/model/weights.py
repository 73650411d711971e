"""Weights in the form that the forward pass wants: one 2-D matrix per product, one entry per layer."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

from jax import Array

from autohorizon_ros.model.layout import EMBEDDING, GATE, IMG, IMG_ATTENTION, IMG_BLOCK, LLM, LLM_BLOCK, STATE

QKV = ("query", "key", "value")


class Dense(NamedTuple):
    kernel: Array  # (inputs, outputs)
    bias: Array


class Norm(NamedTuple):
    scale: Array
    bias: Array


class VisionLayer(NamedTuple):
    attention_norm: Norm
    qkv: Dense  # the bias keeps the shape (3, heads, head size)
    out: Dense
    mlp_norm: Norm
    up: Dense
    down: Dense


class Vision(NamedTuple):
    patches: Dense
    positions: Array  # (1, patches, width)
    layers: list[VisionLayer]
    norm: Norm
    head: Dense


class GemmaLayer(NamedTuple):
    qkv: Array  # (width, (heads + 2) * head size): all query heads, then the one key and value head
    out: Array
    gate_up: list[Array]  # (width, 2 * units), for each block of the MLP's units
    down: list[Array]


class Backbone(NamedTuple):
    embedding: Array
    layers: list[GemmaLayer]
    attention_norms: list[Array]
    mlp_norms: list[Array]


class Pi0Inputs(NamedTuple):
    """π0 reads the state as a token, and mixes the flow time into the action tokens."""

    state: Dense
    mix_in: Array  # the actions' half of action_time_mlp_in
    mix_out: Dense


class Expert(NamedTuple):
    action_in: Dense
    layers: list[GemmaLayer]
    action_out: Dense
    gate: Dense | None  # Mixture of Horizons only
    pi0: Pi0Inputs | None = None


class Conditioning(NamedTuple):
    """What turns the flow time into the expert's adaRMS modulations."""

    time_in: Dense
    time_out: Dense
    attention_norms: list[Dense]
    mlp_norms: list[Dense]
    final_norm: Dense


class Pi0Conditioning(NamedTuple):
    time_in: Dense  # the time's half of action_time_mlp_in
    norms: list[Array]  # plain scales, in the order in which the expert applies them


class Weights(NamedTuple):
    backbone: Backbone
    vision: Vision
    expert: Expert
    conditioning: Conditioning | Pi0Conditioning


def arrange(
    read: Callable[[str], Any], xp: ModuleType, gated: bool, pi0: bool = False, block: int = 1 << 30
) -> Weights:
    """Unstack and fuse the tensors of `layout`, each fetched once with `read`.

    A stack of layers is only iterated over, so `read` may produce them one at a time.

    `xp` is numpy or jax.numpy. Elements are only moved, so the transpose of this map is its inverse.
    An MLP is cut into blocks of at most `block` units.
    """

    def dense(name: str) -> Dense:
        kernel = read(f"{name}/kernel")
        return Dense(kernel.reshape(-1, kernel.shape[-1]), read(f"{name}/bias"))

    def denses(name: str) -> list[Dense]:
        pairs = zip(read(f"{name}/kernel"), read(f"{name}/bias"), strict=True)
        return [Dense(kernel.reshape(-1, kernel.shape[-1]), bias) for kernel, bias in pairs]

    def norms(name: str) -> list[Norm]:
        return list(map(Norm, read(f"{name}/scale"), read(f"{name}/bias")))

    def gemma(suffix: str) -> list[GemmaLayer]:
        gate_up = [
            [xp.concatenate(list(w[..., unit : unit + block]), axis=1) for unit in range(0, w.shape[-1], block)]
            for w in read(f"{LLM_BLOCK}/mlp{suffix}/gating_einsum")
        ]
        q, kv, out = (read(f"{LLM_BLOCK}/attn/{part}_einsum{suffix}/w") for part in ("q", "kv", "attn_vec"))
        qkv = [xp.concatenate([*heads, *pair[:, 0]], axis=1) for heads, pair in zip(q, kv, strict=True)]
        outs = [w.reshape(-1, w.shape[-1]) for w in out]
        downs = [
            [w[unit : unit + block] for unit in range(0, len(w), block)]
            for w in read(f"{LLM_BLOCK}/mlp{suffix}/linear")
        ]
        return list(map(GemmaLayer, qkv, outs, gate_up, downs))

    def vision_qkv() -> list[Dense]:
        kernels, biases = (
            [xp.stack(qkv, axis=-3) for qkv in zip(*(read(f"{IMG_ATTENTION}/{p}/{leaf}") for p in QKV), strict=True)]
            for leaf in ("kernel", "bias")
        )
        return [Dense(kernel.reshape(len(kernel), -1), bias) for kernel, bias in zip(kernels, biases, strict=True)]

    def pi0_parts() -> tuple[Pi0Inputs, Pi0Conditioning]:
        mix = dense("action_time_mlp_in")
        for_actions, for_time = xp.split(mix.kernel, 2)
        pairs = zip(*(read(f"{LLM_BLOCK}/pre_{part}_norm_1/scale") for part in ("attention", "ffw")), strict=True)
        scales = [*(scale for pair in pairs for scale in pair), read(f"{LLM}/final_norm_1/scale")]
        inputs = Pi0Inputs(dense(STATE), for_actions, dense("action_time_mlp_out"))
        return inputs, Pi0Conditioning(Dense(for_time, mix.bias), scales)

    def ada_rms() -> Conditioning:
        norms = (denses(f"{LLM_BLOCK}/pre_{part}_norm_1/Dense_0") for part in ("attention", "ffw"))
        return Conditioning(
            dense("time_mlp_in"), dense("time_mlp_out"), next(norms), next(norms), dense(f"{LLM}/final_norm_1/Dense_0")
        )

    # The largest tensor comes first, so that its copy is made while little else is in memory.
    backbone_layers = gemma("")
    backbone_norms = (list(read(f"{LLM_BLOCK}/pre_{part}_norm/scale")) for part in ("attention", "ffw"))
    vision_layers = map(
        VisionLayer,
        norms(f"{IMG_BLOCK}/LayerNorm_0"),
        vision_qkv(),
        denses(f"{IMG_ATTENTION}/out"),
        norms(f"{IMG_BLOCK}/LayerNorm_1"),
        denses(f"{IMG_BLOCK}/MlpBlock_0/Dense_0"),
        denses(f"{IMG_BLOCK}/MlpBlock_0/Dense_1"),
    )
    inputs, conditioning = pi0_parts() if pi0 else (None, ada_rms())
    return Weights(
        Backbone(read(EMBEDDING), backbone_layers, *backbone_norms),
        Vision(
            dense(f"{IMG}/embedding"),
            read(f"{IMG}/pos_embedding"),
            list(vision_layers),
            Norm(*(read(f"{IMG}/Transformer/encoder_norm/{part}") for part in ("scale", "bias"))),
            dense(f"{IMG}/head"),
        ),
        Expert(dense("action_in_proj"), gemma("_1"), dense("action_out_proj"), dense(GATE) if gated else None, inputs),
        conditioning,
    )
