"""The flow's velocity field, for one horizon or a mixture of them (arXiv 2511.19433).

Time runs from 1 (noise) to 0 (actions): x = t * noise + (1 - t) * actions, and the velocity is noise - actions.
A plain π0.5 is the mixture of one horizon.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from autohorizon_ros.model.gemma import MASKED, Packing, Prefix, read_actions
from autohorizon_ros.model.ops import dense
from autohorizon_ros.model.weights import Expert


class Branches(NamedTuple):
    """Entries for rows beyond a branch's horizon are meaningless."""

    velocities: Array  # (batch, samples, branches, rows, width)
    logits: Array  # (batch, samples, branches, rows), the gate's
    attention: Array  # (batch, samples, rows, rows), of the longest branch


class Fused(NamedTuple):
    velocity: Array  # (..., rows, width)
    shares: Array  # (..., branches, rows), summing to one over the branches that reach a row
    disagreement: Array  # (..., rows)


def active_rows(horizons: tuple[int, ...]) -> NDArray[np.bool_]:
    """(branches, rows)."""
    return np.asarray(np.arange(horizons[-1]) < np.array(horizons)[:, None])


def branches(expert: Expert, prefix: Prefix, modulation: list[Array], x: Array, horizons: tuple[int, ...]) -> Branches:
    """Every branch's view of `x` (batch, samples, rows, width). `horizons` ascend to the chunk's length."""
    batch, samples, rows, width = x.shape
    packing, tokens = _pack(horizons)
    sequences, length = packing.rows.shape
    if sequences > 1:
        modulation = [m.repeat(sequences, axis=1) if m.ndim > 1 else m for m in modulation]
    packed = x if len(horizons) == 1 else x[:, :, packing.rows].reshape(batch, -1, length, width)
    tiled = Packing(*(np.tile(part, (samples, 1)) for part in packing))
    hidden, attention = read_actions(expert, prefix, modulation, packed, tiled)

    def unpack(y: Array) -> Array:
        return y[:, :, None] if len(horizons) == 1 else y.reshape(batch, samples, sequences * length, -1)[:, :, tokens]

    velocities = unpack(dense(hidden, expert.action_out))
    logits = jnp.zeros(velocities.shape[:-1]) if expert.gate is None else unpack(dense(hidden, expert.gate))[..., 0]
    return Branches(velocities, logits, attention[:, ::sequences, :rows, :rows])


def fuse(velocities: Array, logits: Array, horizons: tuple[int, ...]) -> Fused:
    """Weigh the branches by the gate. Disagreement is their weighted L1 distance from the result."""
    shares = jax.nn.softmax(jnp.where(active_rows(horizons), logits, MASKED), axis=-2)
    velocity = (shares[..., None] * velocities).sum(axis=-3)
    distances = jnp.abs(velocities - velocity[..., None, :, :]).sum(axis=-1)
    return Fused(velocity, shares, (shares * distances).sum(axis=-2))


def _pack(horizons: tuple[int, ...]) -> tuple[Packing, NDArray[np.int_]]:
    """Put long and short branches end to end, so that few tokens are padding. The longest comes first.

    Also returns the flat token index of each (branch, row).
    """
    length = horizons[-1] + (horizons[0] if len(horizons) > 1 else 0)
    rows, owners = np.zeros((len(horizons), length), int), np.full((len(horizons), length), -1)
    tokens = np.zeros((len(horizons), horizons[-1]), int)
    used = np.zeros(len(horizons), int)
    for branch, horizon in reversed(list(enumerate(horizons))):
        sequence = (used + horizon <= length).argmax()
        span = np.arange(horizon) + used[sequence]
        rows[sequence, span], owners[sequence, span] = np.arange(horizon), branch
        tokens[branch, :horizon] = sequence * length + span
        used[sequence] += horizon
    return Packing(rows[used > 0], owners[used > 0]), tokens
