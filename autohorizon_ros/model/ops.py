"""Products and norms. Operands take the weights' dtype; sums and activations stay in float32."""

import jax
import jax.numpy as jnp
from jax import Array

from autohorizon_ros.model.weights import Dense

EPSILON = 1e-6


def product(a: Array, b: Array) -> Array:
    """`a @ b` in the dtype of `b`, accumulated in float32."""
    # Without HIGHEST a GPU would round float32 operands to TF32.
    precision = jax.lax.Precision.HIGHEST if b.dtype == jnp.float32 else None
    return jnp.matmul(a.astype(b.dtype), b, precision=precision, preferred_element_type=jnp.float32)


def project(x: Array, kernel: Array) -> Array:
    """Map the last axis. One 2-D product is the form that every backend runs fastest."""
    return product(x.reshape(-1, x.shape[-1]), kernel).reshape(*x.shape[:-1], -1)


def dense(x: Array, weights: Dense) -> Array:
    return project(x, weights.kernel) + weights.bias.reshape(-1)


def unit_rms(x: Array) -> Array:
    return x * jax.lax.rsqrt(jnp.mean(jnp.square(x), axis=-1, keepdims=True) + EPSILON)
