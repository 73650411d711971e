"""Ways to integrate the flow from noise to a chunk, in n Euler steps. Step k is at time t = 1 - k / n."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from autohorizon_ros.horizon.pointer import ATTENTION_STEP


class Trace(NamedTuple):
    """What the horizon rules read. It is always computed, so asking for it cannot change the actions."""

    attention: Array  # (rows, rows)
    disagreement: Array  # (rows,)


Field = Callable[[Array, Array], tuple[Array, Trace]]  # (x, k) to the velocity


class Target(NamedTuple):
    """The rows to inpaint. All are run-time values, so no delay or overlap recompiles."""

    rows: Array  # (rows, width), normalised
    weights: Array  # (rows,)
    max_guidance: Array  # β


@dataclass(frozen=True)
class Euler:
    field: Field
    steps: int
    unroll: bool

    def plain(self, noise: Array) -> tuple[Array, Trace]:
        return self._denoise(self.field, noise, self.steps)

    def guided(self, noise: Array, target: Target) -> tuple[Array, Trace]:
        """Real-Time Chunking (arXiv 2506.07339): pull the predicted clean chunk towards the target."""

        def field(x: Array, k: Array) -> tuple[Array, Trace]:
            t = 1 - k / self.steps
            v, pull_back, trace = jax.vjp(lambda x: self.field(x, k), x, has_aux=True)
            error = target.weights[:, None] * (target.rows - (x - t * v))
            correction = error - t * pull_back(error)[0]
            gain = jnp.minimum(target.max_guidance, (t**2 + (1 - t) ** 2) / (t * (1 - t)))
            return v - gain * correction, trace

        return self._denoise(field, noise, self.steps)

    def probed(self, noise: Array, target: Target) -> tuple[Array, Trace]:
        """`guided`, but with the attention of a few unguided steps from the same noise."""
        x, trace = self.guided(noise, target)
        return x, trace._replace(attention=self._denoise(self.field, noise, ATTENTION_STEP)[1].attention)

    def painted(self, noise: Array, target: Target) -> tuple[Array, Trace]:
        """PAINT (arXiv 2606.19774): start from the noise that would have led to the fully weighted rows."""
        frozen = target.weights[:, None] == 1
        x = jnp.where(frozen, target.rows, self.plain(noise)[0])
        # Retrace the forward steps at their own times. At t = 0, which they never use, the field is unreliable.
        inverted, _ = self._scan(self.field, x, jnp.arange(self.steps)[::-1], 1 / self.steps)
        return self.plain(jnp.where(frozen, inverted, noise))

    def _denoise(self, field: Field, noise: Array, count: int) -> tuple[Array, Trace]:
        x, traces = self._scan(field, noise, jnp.arange(count), -1 / self.steps)
        return x, Trace(traces.attention[ATTENTION_STEP - 1], traces.disagreement.mean(axis=0))

    def _scan(self, field: Field, x: Array, indices: Array, dt: float) -> tuple[Array, Trace]:
        def step(x: Array, k: Array) -> tuple[Array, Trace]:
            v, trace = field(x, k)
            return x + dt * v, trace

        return jax.lax.scan(step, x, indices, unroll=self.unroll)
