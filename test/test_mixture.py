import jax
import jax.numpy as jnp
import numpy as np
import pytest
from references import DATA

from autohorizon_ros.checkpoints.parameters import open_parameters
from autohorizon_ros.model import flow, gemma
from autohorizon_ros.model.weights import arrange
from autohorizon_ros.training.network import imbalance


@pytest.mark.parametrize("horizons", [(2, 4, 6, 8), (3, 5, 8), (1, 2, 3, 8)])
def test_each_packed_branch_equals_the_model_on_a_chunk_of_that_length(horizons):
    weights = jax.tree.map(jnp.asarray, arrange(open_parameters(DATA / "pi05").reader("float32"), np, gated=False))
    rng = np.random.default_rng(0)
    x, time = rng.normal(size=(2, 3, 8, 32)), rng.random((2, 3))

    @jax.jit
    def both(images, text):
        prefix = gemma.encode_prefix(weights.backbone, images, text, jnp.array([5, 2]))
        modulation = gemma.modulations(weights.conditioning, jnp.asarray(time))
        alone = [flow.branches(weights.expert, prefix, modulation, jnp.asarray(x[:, :, :h]), (h,)) for h in horizons]
        return flow.branches(weights.expert, prefix, modulation, jnp.asarray(x), horizons), alone

    packed, alone = both(rng.normal(size=(2, 4, 64)), rng.integers(448, size=(2, 5)))
    for branch, horizon in enumerate(horizons):
        np.testing.assert_allclose(
            packed.velocities[:, :, branch, :horizon], alone[branch].velocities[:, :, 0], atol=1e-4
        )
    np.testing.assert_allclose(packed.attention, alone[-1].attention, atol=1e-5)


def test_imbalance_is_the_mean_squared_coefficient_of_variation():
    shares = np.array([[0.5, 0, 0], [0.25, 0.5, 0], [0.25, 0.5, 1]])
    first = np.var([0.5, 0.25, 0.25], ddof=1) / (1 / 3) ** 2
    assert imbalance(jnp.asarray(shares), (1, 2, 3)) == pytest.approx((first + 0) / 2)
