import numpy as np
import pytest
from references import cases

from autohorizon_ros.horizon import consensus, prefix_weights, soft_pointer
from autohorizon_ros.model.flow import fuse


def test_soft_pointer_matches_the_authors_code_exactly():
    references = cases("soft_pointer.npz")
    assert len(references) == 160
    for case in references:
        hold_thr, max_entropy_q, run_len = case["settings"]
        found = soft_pointer(case["attention"], hold_thr, max_entropy_q, int(run_len))
        assert [found.steps, found.forward, found.backward] == case["expected"].tolist()


@pytest.mark.parametrize(
    ("attention", "expected"),
    [
        (np.eye(50), (50, 1, 50)),
        (np.eye(50)[[0] * 50], (1, 1, 1)),
        (np.zeros((50, 50)), (1, 1, 50)),
        ([[1]], (1, 1, 1)),
    ],
)
def test_soft_pointer_on_degenerate_attention(attention, expected):
    found = soft_pointer(attention)
    assert (found.steps, found.forward, found.backward) == expected


def test_only_the_official_constants_are_called_official():
    assert soft_pointer(np.eye(5)).official
    for change in ({"hold_thr": 0.2}, {"max_entropy_q": 0.8}, {"run_len": 2}, {"stitching": "paper"}):
        assert not soft_pointer(np.eye(5), **change).official


def test_the_papers_stitching_measures_backward_from_the_end():
    attention = np.full((10, 10), 1e-3)
    attention[:5, 3] = attention[5:, 7] = 1  # reaches 4 keys forward, and 3 back from the end
    code, paper = soft_pointer(attention), soft_pointer(attention, stitching="paper")
    assert (code.steps, code.forward, code.backward) == (10, 4, 7)
    assert (paper.steps, paper.forward, paper.backward, paper.method) == (4, 4, 3, "soft_pointer_paper")


@pytest.mark.parametrize(
    "attention", [np.full((3, 3), np.nan), np.ones((3, 4)), np.ones(3), np.ones((0, 0)), -np.eye(3)]
)
def test_soft_pointer_refuses_what_is_not_attention(attention):
    with pytest.raises(ValueError, match="attention must"):
        soft_pointer(attention)


def test_prefix_weights_match_the_authors_code():
    references = cases("prefix_weights.npz")
    assert len(references) == 24
    for case in references:
        np.testing.assert_allclose(
            prefix_weights(*case["settings"], str(case["schedule"])), case["expected"], atol=1e-6
        )


def test_fusion_and_consensus_match_the_authors_code():
    references = cases("consensus.npz")
    assert len(references) == 24
    for case in references:
        horizons = tuple(case["horizons"].tolist())
        fused = fuse(case["velocities"].astype("f"), case["gate_logits"].astype("f").swapaxes(1, 2), horizons)
        np.testing.assert_allclose(fused.velocity, case["fused"], atol=1e-5)
        np.testing.assert_allclose(fused.disagreement.mean(axis=0), case["disagreement"], atol=1e-5)
        ratio, min_steps, min_active = case["settings"]
        assert (
            consensus(case["disagreement"], horizons, ratio, int(min_steps), int(min_active)).steps == case["expected"]
        )
