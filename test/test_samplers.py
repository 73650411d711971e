"""The samplers on flows whose answers are known."""

import jax.numpy as jnp
import numpy as np
import pytest

from autohorizon_ros.model.samplers import Euler, Target, Trace

NOISE = jnp.asarray(np.random.default_rng(0).normal(size=(6, 2)), "float32")
TARGET = Target(jnp.full((6, 2), 0.7), jnp.array([1, 1, 0.5, 0, 0, 0.0]), jnp.float32(5))


def gaussian_flow(steps, unroll=False):
    """The exact velocity for actions drawn from N(0, 1), with the step's index as its trace."""

    def field(x, k):
        t = 1 - k / steps
        return x * (2 * t - 1) / (t**2 + (1 - t) ** 2), Trace(jnp.full((6, 6), k), jnp.full(6, k, float))

    return Euler(field, steps, unroll)


def test_the_trace_has_the_third_steps_attention_and_the_mean_disagreement():
    _, trace = gaussian_flow(10).plain(NOISE)
    assert (trace.attention[0, 0], trace.disagreement[0]) == (2, pytest.approx(4.5))


@pytest.mark.parametrize("sampler", ["guided", "painted"])
def test_inpainting_reaches_the_frozen_rows_and_leaves_unweighted_ones(sampler):
    euler = gaussian_flow(100)
    rows, _ = getattr(euler, sampler)(NOISE, TARGET._replace(max_guidance=jnp.float32(100)))
    np.testing.assert_allclose(rows[:2], 0.7, atol=0.05)
    np.testing.assert_allclose(rows[3:], euler.plain(NOISE)[0][3:], atol=1e-6)


def test_the_clip_weakens_guidance():
    weak, strong = (gaussian_flow(10).guided(NOISE, TARGET._replace(max_guidance=jnp.float32(b)))[0] for b in (0.5, 5))
    assert np.abs(weak[:2] - 0.7).mean() > 2 * np.abs(strong[:2] - 0.7).mean()


def test_the_unrolled_form_for_gpus_gives_the_same():
    np.testing.assert_allclose(
        *(gaussian_flow(10, unroll).guided(NOISE, TARGET)[0] for unroll in (True, False)), atol=1e-6
    )
