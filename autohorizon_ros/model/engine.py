"""Compiled inference: three programs, queued on the device one after another with no round trip to the host.

Only the middle one depends on the prompt's length, so the long denoising program is compiled once.
"""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from autohorizon_ros.model import flow, gemma, siglip
from autohorizon_ros.model.layout import Sizes
from autohorizon_ros.model.samplers import Euler, Target, Trace
from autohorizon_ros.model.weights import Backbone, Expert, Weights, arrange

Sampler = Literal["plain", "guided", "probed", "painted"]

# Prompts are padded to the next of these lengths, or to the limit. With 14 joints of state one has about 70 tokens.
PROMPT_BUCKETS = (32, 80, 128)


def keep_compiled_programs() -> None:
    """Use a compilation cache on disk: JAX_COMPILATION_CACHE_DIR, or else ours in the user's cache folder."""
    if not os.environ.get("JAX_COMPILATION_CACHE_DIR"):
        caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        jax.config.update("jax_compilation_cache_dir", str(caches / "autohorizon" / "jax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def arranged(read: Callable[[str], Any], sizes: Sizes) -> Weights:
    """A CPU runs an MLP faster in blocks that suit its caches. A GPU gains nothing from more kernels."""
    block = 4096 if jax.default_backend() == "cpu" else max(sizes.backbone_mlp, sizes.expert_mlp)
    return arrange(read, np, sizes.gated, sizes.pi0, block)


class Engine:
    def __init__(
        self, read: Callable[[], Weights], horizons: tuple[int, ...], max_tokens: int, first_position: int | None
    ) -> None:
        """`read` gives the weights on the host. They move to the device one by one, so that no second copy is held.

        The expert's tokens are numbered from `first_position` or, if it is None, on from the prefix's valid tokens.
        """
        # adaRMS depends on time alone, so its weights stay on the host and only their results go to the device.
        *stacks, conditioning = read()
        leaves, structure = jax.tree.flatten(stacks)
        del stacks
        for index, leaf in enumerate(leaves):
            leaves[index] = jax.device_put(leaf).block_until_ready()
        backbone, vision, expert = jax.tree.unflatten(structure, leaves)
        self.weights = Weights(backbone, vision, expert, conditioning)
        self._horizons, self._static = horizons, (max_tokens, first_position)
        self._modulations: dict[int, Array] = {}
        self.buckets = (*(size for size in PROMPT_BUCKETS if size < max_tokens), max_tokens)

    def sample(
        self,
        images: NDArray[Any],
        tokens: Sequence[int],
        state: NDArray[np.float32],
        noise: NDArray[np.float32],
        sampler: Sampler,
        steps: int,
        target: Target | None,
    ) -> tuple[NDArray[np.float32], Trace]:
        """`images` is (cameras, size, size, 3), without absent cameras. Only π0 reads `state`, (model width,).

        Returns normalised rows, on the host.
        """
        backbone, vision, expert, conditioning = self.weights
        if steps not in self._modulations:
            self._modulations[steps] = _modulations(
                conditioning, np.linspace(1, 0, steps, endpoint=False, dtype=np.float32)
            )
        text = np.zeros((1, next(size for size in self.buckets if size >= len(tokens))), np.int32)
        text[0, : len(tokens)] = tokens
        image_tokens, length = _encode_images(vision, images[None]), np.array([len(tokens)], np.int32)
        prefix = _encode_prefix(backbone, image_tokens, text, length, *self._static)
        result = _denoise(expert, prefix, self._modulations[steps], state, noise, target, self._horizons, sampler)
        rows, trace = jax.device_get(result)
        return rows, trace

    def compile_buckets(self, images: NDArray[Any]) -> None:
        """Compile for prompts of every length, without the cost of running each."""
        image_tokens = _encode_images(self.weights.vision, images[None])
        for size in self.buckets:
            arguments = (self.weights.backbone, image_tokens, np.zeros((1, size), np.int32), np.zeros(1, np.int32))
            _encode_prefix.lower(*arguments, *self._static).compile()


_encode_images = jax.jit(siglip.encode_images)
_modulations = jax.jit(lambda conditioning, times: jnp.stack(gemma.modulations(conditioning, times), axis=1))


@partial(jax.jit, static_argnums=(4, 5))
def _encode_prefix(
    backbone: Backbone, images: Array, text: Array, length: Array, max_tokens: int, position: int | None
) -> gemma.Prefix:
    prefix = gemma.encode_prefix(backbone, images, text, length)
    none, padding = (0, 0), (0, max_tokens - text.shape[1])
    keys = [jnp.pad(x, (none, none, padding)) for x in prefix.keys]
    values = [jnp.pad(x, (none, padding, none)) for x in prefix.values]
    return gemma.Prefix(keys, values, prefix.length, prefix.length if position is None else jnp.full(1, position))


@partial(jax.jit, static_argnums=(6, 7))
def _denoise(
    expert: Expert,
    prefix: gemma.Prefix,
    modulations: Array,  # (steps, norms, 3 * width)
    state: Array,
    noise: Array,
    target: Target | None,
    horizons: tuple[int, ...],
    sampler: Sampler,
) -> tuple[Array, Trace]:
    if expert.pi0 is not None:
        prefix = gemma.append_state(expert, prefix, list(modulations[0]), state[None])

    def field(x: Array, k: Array) -> tuple[Array, Trace]:
        velocities, logits, attention = flow.branches(expert, prefix, list(modulations[k]), x[None, None], horizons)
        fused = flow.fuse(velocities[0, 0], logits[0, 0], horizons)
        return fused.velocity, Trace(attention[0, 0], fused.disagreement)

    # On a GPU the steps are bound by kernel launches, and XLA leaves loops out of its CUDA graphs.
    euler = Euler(field, len(modulations), unroll=jax.default_backend() == "gpu")
    if target is None:
        return euler.plain(noise)
    return {"guided": euler.guided, "probed": euler.probed, "painted": euler.painted}[sampler](noise, target)
