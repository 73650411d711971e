"""Weights in the form that the forward pass wants: one 2-D matrix per product, one entry per layer."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

from jax import Array

from autohorizon_ros.model.layout import EMBEDDING, GATE, IMG, IMG_ATTENTION, IMG_BLOCK, LLM, LLM_BLOCK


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
    gate_up: Array  # (width, 2 * mlp)
    down: Array


class Backbone(NamedTuple):
    embedding: Array
    layers: list[GemmaLayer]
    attention_norms: list[Array]
    mlp_norms: list[Array]


class Expert(NamedTuple):
    action_in: Dense
    layers: list[GemmaLayer]
    action_out: Dense
    gate: Dense | None  # Mixture of Horizons only


class Conditioning(NamedTuple):
    """What turns the flow time into the expert's adaRMS modulations."""

    time_in: Dense
    time_out: Dense
    attention_norms: list[Dense]
    mlp_norms: list[Dense]
    final_norm: Dense


class Weights(NamedTuple):
    backbone: Backbone
    vision: Vision
    expert: Expert
    conditioning: Conditioning


def arrange(read: Callable[[str], Any], xp: ModuleType, gated: bool) -> Weights:
    """Unstack and fuse the tensors of `layout`, each fetched once with `read`.

    `xp` is numpy or jax.numpy. Elements are only moved, so the transpose of this map is its inverse.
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
        gate_up = [xp.concatenate(list(w), axis=1) for w in read(f"{LLM_BLOCK}/mlp{suffix}/gating_einsum")]
        q, kv, out = (read(f"{LLM_BLOCK}/attn/{part}_einsum{suffix}/w") for part in ("q", "kv", "attn_vec"))
        qkv = [xp.concatenate([*heads, *pair[:, 0]], axis=1) for heads, pair in zip(q, kv, strict=True)]
        outs = [w.reshape(-1, w.shape[-1]) for w in out]
        return list(map(GemmaLayer, qkv, outs, gate_up, read(f"{LLM_BLOCK}/mlp{suffix}/linear")))

    def vision_qkv() -> list[Dense]:
        kernels, biases = (
            xp.stack([read(f"{IMG_ATTENTION}/{part}/{leaf}") for part in ("query", "key", "value")], axis=-3)
            for leaf in ("kernel", "bias")
        )
        return [Dense(kernel.reshape(len(kernel), -1), bias) for kernel, bias in zip(kernels, biases, strict=True)]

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
    return Weights(
        Backbone(read(EMBEDDING), backbone_layers, *backbone_norms),
        Vision(
            dense(f"{IMG}/embedding"),
            read(f"{IMG}/pos_embedding"),
            list(vision_layers),
            Norm(*(read(f"{IMG}/Transformer/encoder_norm/{part}") for part in ("scale", "bias"))),
            dense(f"{IMG}/head"),
        ),
        Expert(dense("action_in_proj"), gemma("_1"), dense("action_out_proj"), dense(GATE) if gated else None),
        Conditioning(
            dense("time_mlp_in"),
            dense("time_mlp_out"),
            denses(f"{LLM_BLOCK}/pre_attention_norm_1/Dense_0"),
            denses(f"{LLM_BLOCK}/pre_ffw_norm_1/Dense_0"),
            dense(f"{LLM}/final_norm_1/Dense_0"),
        ),
    )
