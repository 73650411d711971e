"""The engine against openpi's own outputs, and what it refuses."""

import json
import shutil

import jax
import numpy as np
import pytest
from references import DATA, RELATIVE, cases, observation

from autohorizon_ros.control.strategies import AttentionGuided, Guided, Paint, Strategy
from autohorizon_ros.errors import InputError
from autohorizon_ros.model import engine
from autohorizon_ros.model.layout import Sizes
from autohorizon_ros.model.weights import arrange
from autohorizon_ros.policy import load_policy
from autohorizon_ros.settings import BUNDLED

CASES = cases("pi05/cases.npz")
SETTINGS = {"tokenizer": DATA / "tokenizer.model", "horizon": 50, "relative": RELATIVE, "state_in_prompt": True}


@pytest.fixture(scope="module")
def policy():
    return load_policy(DATA / "pi05", dtype="float32", **SETTINGS)


def test_asking_for_the_attention_changes_no_action(policy):
    chunk = policy.infer(*observation(CASES[0]), seed=0, selector="attention")
    plain = policy.infer(*observation(CASES[0]), seed=0)
    np.testing.assert_array_equal(plain.actions, chunk.actions)
    assert (plain.attention, plain.horizon) == (None, None)


@pytest.mark.parametrize("case", [CASES[0], CASES[2]])
def test_guidance_matches_the_authors_sampler(policy, case):
    previous, delay = case["rtc/previous"].copy(), int(case["rtc/delay"])
    chunk = policy.infer(*observation(case), noise=case["noise"], previous=previous, delay=delay)
    np.testing.assert_allclose(chunk.actions, case["rtc/actions"], atol=1e-3, rtol=0)
    np.testing.assert_array_equal(previous, case["rtc/previous"])


def test_bfloat16_is_the_default_and_stays_near():
    chunk = load_policy(DATA / "pi05", **SETTINGS).infer(*observation(CASES[0]), noise=CASES[0]["noise"])
    assert 1e-5 < np.abs(chunk.actions - CASES[0]["actions"]).mean() < 0.05


def test_a_seed_gives_the_same_chunk_again(policy):
    first, again, other = (policy.infer(*observation(CASES[0]), seed=seed).actions for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert np.abs(first - other).max() > 0.01


def test_nothing_compiles_after_the_warm_up(policy):
    images, state, _ = observation(CASES[1])
    policy.warm_up(Strategy.parse("autohorizon_rtc"), *policy.synthetic(list(images), 14))
    compiled = []

    def listen(event, *_, **__):
        compiled.extend([event] if "backend_compile" in event else [])

    jax.monitoring.register_event_duration_secs_listener(listen)
    lengths = set()
    for words, rows, delay, schedule in (
        (0, 0, 0, "exp"),
        (8, 3, 9, "ones"),
        (45, 50, 4, "linear"),
        (1, 70, 0, "zeros"),
    ):
        prompt = "fold it " * words
        lengths.add(np.searchsorted([32, 80, 128], len(policy.tokens(prompt, state))))
        previous = np.tile(state, (rows, 1))
        policy.infer(
            images, state, prompt, previous=previous, delay=delay, inpainting=Guided(schedule=schedule, beta=rows + 1)
        )
    assert len(lengths) == 3
    assert not compiled
    jax.jit(lambda x: x + 1)(1)
    assert compiled, "the listener works"
    jax.monitoring.unregister_event_duration_listener(listen)


def test_unguided_attention_is_that_of_a_plain_call(policy):
    case = CASES[0]
    options = {"noise": case["noise"], "previous": case["rtc/previous"], "delay": 4, "selector": "attention"}
    guided = policy.infer(*observation(case), **options)
    probed = policy.infer(*observation(case), **options, inpainting=AttentionGuided(attention="unguided", beta=5))
    np.testing.assert_allclose(probed.attention, case["attention"], atol=1e-5)
    np.testing.assert_allclose(probed.actions, guided.actions, atol=1e-4)
    assert np.abs(guided.attention - case["attention"]).max() > 1e-3


@pytest.mark.parametrize("inpainting", [Guided(), Guided(denoising_steps=5), Paint()])
def test_rows_to_inpaint_are_anchored_to_the_new_state(inpainting):
    """With the state out of the prompt, moving state and old rows together must move the chunk by just that."""
    blind = load_policy(DATA / "pi05", dtype="float32", **SETTINGS | {"state_in_prompt": False})
    images, state, prompt = observation(CASES[0])
    moved, previous = 0.3 * np.array(RELATIVE), CASES[0]["rtc/previous"][:3]
    here, there = (
        blind.infer(images, state + by, prompt, seed=0, previous=previous + by, delay=3, inpainting=inpainting).actions
        for by in (0, moved)
    )
    np.testing.assert_allclose(there, here + moved, atol=1e-4)
    assert np.abs(here - blind.infer(images, state, prompt, seed=0).actions)[:3].max() > 0.05


def test_padding_beyond_the_old_rows_has_no_weight(policy):
    _, target = policy._target(np.full((3, 14), 2.0), 9, Guided(schedule="ones"))
    assert target.weights.tolist() == [1] * 3 + [0] * 47


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"images": {"top": np.zeros((8, 8, 3), np.uint8)}}, "unknown camera key 'top'"),
        ({"images": {"base_0_rgb": np.zeros((8, 8, 3))}}, "must be uint8"),
        ({"images": {"base_0_rgb": np.zeros((3, 8, 8), np.uint8)}}, "height, width, 3"),
        ({"images": {}}, "no images"),
        ({"state": np.zeros(7)}, r"state must have shape \(14,\)"),
        ({"state": np.full(14, np.nan)}, "state is not finite"),
        ({"prompt": "fold it " * 200}, "at most 200"),
        ({"noise": np.zeros((50, 14))}, r"noise must have shape \(50, 32\)"),
        ({"previous": np.zeros((5, 7))}, "previous must have shape"),
        ({"selector": "attenion"}, "nearest is 'attention'"),
        ({"selector": "consensus"}, "no gate_out_proj"),
    ],
)
def test_a_bad_observation_is_refused(policy, change, message):
    with pytest.raises(InputError, match=message):
        policy.infer(**dict(zip(("images", "state", "prompt"), observation(CASES[0]), strict=True)) | change)


def truncate_weights(checkpoint):
    largest = max(checkpoint.glob("params/ocdbt.process_0/d/*"), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:1000])


def drop_tensor(checkpoint):
    metadata = json.loads((checkpoint / "params/_METADATA").read_text())
    metadata["tree_metadata"].popitem()
    (checkpoint / "params/_METADATA").write_text(json.dumps(metadata))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "no checkpoint folder"),
        (lambda path: shutil.rmtree(path / "params"), "is not a checkpoint"),
        (lambda path: shutil.rmtree(path / "assets"), "no statistics"),
        (lambda path: shutil.copytree(path / "assets/yam", path / "assets/other"), "one of: other, yam"),
        (lambda path: (path / "assets/yam/norm_stats.json").write_text("{}"), "norm_stats: Field required"),
        (lambda path: (path / "params/manifest.ocdbt").write_text("version https://git-lfs"), "damaged or incomplete"),
        (truncate_weights, "damaged or incomplete"),
        (drop_tensor, "1 missing, such as time_mlp_out/kernel"),
    ],
)
def test_a_damaged_checkpoint_is_refused(tmp_path, damage, message):
    damage(shutil.copytree(DATA / "pi05", tmp_path / "checkpoint"))
    with pytest.raises(InputError, match=message):
        load_policy(tmp_path / "checkpoint", **SETTINGS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"relative": RELATIVE[:7]}, "14 channels, but `relative` lists 7"),
        ({"tokenizer": BUNDLED / "plain/tokenizer.model"}, "another model's tokenizer"),
        ({"tokenizer": DATA / "README.md"}, "sentencepiece"),
        ({"mixture": (25, 50)}, "has no gate"),
        ({"horizen": 50}, "nearest is 'horizon'"),
    ],
)
def test_settings_that_contradict_the_checkpoint_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        load_policy(DATA / "pi05", **SETTINGS | change)


@pytest.mark.parametrize("key", ["horizon", "relative", "state_in_prompt"])
def test_nothing_that_changes_the_motion_is_guessed(key):
    with pytest.raises(InputError, match=f"never guess: `{key}`"):
        load_policy(DATA / "pi05", **{name: value for name, value in SETTINGS.items() if name != key})


def test_the_default_sizes_are_those_of_the_published_model():
    assert sum(map(np.prod, Sizes().shapes().values())) == 3_353_433_872


def test_an_mlp_in_blocks_gives_the_same_actions(monkeypatch):
    """As the full size has them on a CPU. This block does not even divide the units."""
    monkeypatch.setattr(engine, "arrange", lambda *arguments: arrange(*arguments[:-1], block=48))
    chunk = load_policy(DATA / "pi05", dtype="float32", **SETTINGS).infer(
        *observation(CASES[0]), noise=CASES[0]["noise"]
    )
    np.testing.assert_allclose(chunk.actions, CASES[0]["actions"], atol=1e-4)
