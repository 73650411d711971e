"""The SigLIP image encoder."""

import math

import jax
import jax.numpy as jnp
from jax import Array

from autohorizon_ros.model.ops import dense, product, unit_rms
from autohorizon_ros.model.weights import Norm, Vision, VisionLayer


def encode_images(vision: Vision, images: Array) -> Array:
    """Pixels from 0 to 255, (batch, cameras, size, size, 3) to tokens (batch, cameras * patches, backbone width)."""
    side = math.isqrt(vision.positions.shape[1])
    patch = images.shape[2] // side
    patches = images.reshape(-1, side, patch, side, patch * 3).swapaxes(2, 3).reshape(-1, side**2, patch**2 * 3)
    x = dense(patches.astype(jnp.float32) / 127.5 - 1.0, vision.patches) + vision.positions
    for layer in vision.layers:
        x += _attention(layer, _layer_norm(x, layer.attention_norm))
        x += dense(jax.nn.gelu(dense(_layer_norm(x, layer.mlp_norm), layer.up)), layer.down)
    tokens = dense(_layer_norm(x, vision.norm), vision.head)
    return tokens.reshape(len(images), -1, tokens.shape[-1])


def _layer_norm(x: Array, norm: Norm) -> Array:
    return unit_rms(x - x.mean(axis=-1, keepdims=True)) * norm.scale + norm.bias


def _attention(layer: VisionLayer, x: Array) -> Array:
    qkv = dense(x, layer.qkv).reshape(*x.shape[:2], *layer.qkv.bias.shape).astype(layer.qkv.kernel.dtype)
    q, k, v = qkv.transpose(2, 0, 3, 1, 4)  # each (images, heads, patches, head size)
    weights = jax.nn.softmax(product(q, k.mT) * q.shape[-1] ** -0.5)
    return dense(product(weights, v).swapaxes(1, 2).reshape(x.shape), layer.out)
