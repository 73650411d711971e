"""The least time in which this device could run a workload, from its measured arithmetic and memory speeds."""

import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from autohorizon_ros.bench.workload import Workload
from autohorizon_ros.model.ops import product
from autohorizon_ros.policy.local import DENOISING_STEPS

ATTEMPTS = 12


def floor(workload: Workload) -> dict[str, float]:
    """Each stage takes the longer of its products' arithmetic and of reading its weights once."""
    sides = (4096, 8192) if jax.default_backend() != "cpu" else (512, 1024, 2048)
    multiply = jax.jit(product)
    flops = max(2 * n**3 / _best(multiply, *[jnp.ones((n, n), jnp.bfloat16)] * 2) for n in sides)
    beyond_caches = jnp.ones((8192, 16384 if workload.size == "full" else 64), jnp.float32)
    bandwidth = beyond_caches.nbytes / _best(jax.jit(jnp.matmul), beyond_caches, beyond_caches[0])
    stages = _stages(workload)
    seconds = sum(max(work / flops, 2 * weights / bandwidth) for work, weights in stages)
    return {
        "ms": 1000 * seconds,
        "gflop": sum(work for work, _ in stages) / 1e9,
        "gflop_per_second": flops / 1e9,
        "gb_per_second": bandwidth / 1e9,
    }


def _stages(workload: Workload) -> list[tuple[int, int]]:
    """Floating-point operations and weights, of the vision encoder, the backbone and each denoising step."""
    s = workload.sizes
    patches = (s.image // s.patch) ** 2
    seen, queries = workload.cameras * patches, s.heads * s.head_size
    prefix = seen + min(workload.tokens, workload.max_tokens)

    def stack(depth: int, tokens: int, weights: int, keys: int, width: int) -> tuple[int, int]:
        return depth * tokens * (2 * weights + 4 * keys * width), depth * weights

    def gemma(width: int, mlp: int) -> int:
        return width * (2 * queries + 2 * s.head_size + 3 * mlp)

    vision = s.vision_width * (4 * s.vision_width + 2 * s.vision_mlp)
    step = stack(s.depth, workload.rows, gemma(s.expert_width, s.expert_mlp), prefix + workload.rows, queries)
    return [
        stack(s.vision_depth, seen, vision, patches, s.vision_width),
        stack(
            s.depth - 1, prefix, gemma(s.backbone_width, s.backbone_mlp), prefix, queries
        ),  # the last gives only keys
        *[step] * DENOISING_STEPS,
    ]


def _best(program: Callable[..., Array], *arguments: Array) -> float:
    seconds = []
    for _ in range(ATTEMPTS):
        started = time.perf_counter()
        program(*arguments).block_until_ready()
        seconds.append(time.perf_counter() - started)
    return min(seconds)
