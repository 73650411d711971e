"""The commands that need no DDS, run as users run them."""

import json
import sqlite3

import jax
import numpy as np
import pytest
from conftest import autohorizon
from references import DATA

from autohorizon_ros.checkpoints.parameters import open_parameters
from autohorizon_ros.model.weights import arrange
from autohorizon_ros.policy import load_policy
from autohorizon_ros.settings import BUNDLED
from autohorizon_ros.settings.station import SIMULATED_STATION
from autohorizon_ros.training.checkpoint import tensors_of, write_parameters


def weights_of(folder):
    return arrange(open_parameters(folder).reader("float32"), np, gated=False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "checkpoint:=nowhere"], "there is no checkpoint folder at"),
        (["run", f"checkpoint:={DATA / 'pi05'}"], "pass it as policy:=FILE"),
        (["run", "server:=localhost:8000"], "must be ws://HOST:PORT"),
        (["run", "server:=ws://127.0.0.1:99999"], "out of range"),
        (["run", "server:=ws://127.0.0.1:1", "checkpoint:=here"], "not both"),
        (["run", "openpi_config:=pi05_aloha"], "needs the checkpoint"),
        (["probe", "--bag", "nowhere"], "nowhere"),
        (["run", "stratgy:=rtc"], "the nearest is 'strategy'"),
        (["run", "strategy=rtc"], "NAME:=VALUE"),
        (["run", "robot:=ur5"], "robot: Input should be 'sim', 'yam' or 'external'"),
        (["run", "namespace:=a b"], "namespace"),
        (["run", "station:=misspelt.yaml"], "the nearest is 'delivery_margin'"),
        (["run", "policy_python:=."], "is not a program"),
        (["demo", "--strategy", "best"], "unknown strategy 'best'"),
        (["demo", "--task", "juggle"], "unknown task 'juggle'"),
        (["demo", "--episodes", "many"], "episodes: Input should be a valid integer"),
        (["eval", "--strategy", "moh", "--checkpoint", BUNDLED / "plain"], "gate_out_proj"),
        (["eval", "--strategy", "rtc", "--latency-ms", "900"], "speed_scale"),
        (["train", "--out", "."], "neither empty nor an earlier training run"),
    ],
)
def test_bad_input_gives_one_line_and_a_failure(tmp_path, arguments, message):
    (tmp_path / "misspelt.yaml").write_text(SIMULATED_STATION.read_text().replace("delivery_m", "delivry_m"))
    done = autohorizon(*arguments, cwd=tmp_path)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert message in line
    assert [path.name for path in tmp_path.iterdir()] == ["misspelt.yaml"]


def test_eval_is_deterministic_and_resumes(tmp_path):
    options = ["--strategy", "autohorizon", "moh_rtc", "--sweep", "30", "--baseline", "autohorizon", "--episodes", "4"]
    options += ["--latency-ms", "117", "--jitter-ms", "30", "--seed", "500000", "--out", "out", "--json"]
    first = autohorizon("eval", *options, cwd=tmp_path)
    results = {result["strategy"]: result for result in json.loads(first.stdout)["results"]}
    assert list(results) == ["autohorizon", "moh_rtc", "fixed:steps=30"]
    assert all(result["successes"] >= 2 and result["latency_ms"] == 117 for result in results.values())
    assert results["moh_rtc"]["hold_fraction"] == 0 < results["autohorizon"]["hold_fraction"]
    assert results["moh_rtc"]["differences"]["hold_fraction"]["interval"][1] < 0
    assert list(results["fixed:steps=30"]["selected_horizons"]) == ["30"]
    assert (tmp_path / "out/results.png").read_bytes().startswith(b"\x89PNG")

    with sqlite3.connect(tmp_path / "out/episodes.sqlite") as journal:
        journal.execute("DELETE FROM episodes WHERE rowid % 3 = 0")
    again = autohorizon("eval", *options, cwd=tmp_path)
    assert "8/12" in again.stderr
    assert "0/12" not in again.stderr.replace("10/12", "")
    assert again.stdout == first.stdout


def test_train_makes_checkpoints_that_the_engine_runs(tmp_path):
    options = ["train", "--out", "run", "--demonstrations", "2", "--steps", "30"]
    plain = autohorizon(*options, cwd=tmp_path)
    losses = [float(part[:6]) for part in plain.stderr.split("loss=")[1:]]
    assert losses[-1] < losses[0]
    weights = weights_of(tmp_path / "run/plain")

    mixture = autohorizon(*options, "--mixture-steps", "3", "--json", cwd=tmp_path)
    assert "demonstrations" not in mixture.stderr, "it resumed"
    jax.tree.map(np.testing.assert_array_equal, weights_of(tmp_path / "run/plain"), weights)
    policy = load_policy(json.loads(mixture.stdout)["checkpoints"][1])
    chunk = policy.infer({"base_0_rgb": np.zeros((9, 9, 3), np.uint8)}, np.zeros(14), "go", selector="consensus")
    assert (chunk.actions.shape, chunk.disagreement.shape) == ((50, 14), (50,))
    assert "other settings" in autohorizon(*options, "--seed", "1", cwd=tmp_path).stderr


def test_writing_a_checkpoint_undoes_reading_it(tmp_path):
    original, weights = open_parameters(DATA / "pi05"), weights_of(DATA / "pi05")
    write_parameters(tmp_path, tensors_of(weights, original.sizes))
    jax.tree.map(np.testing.assert_array_equal, weights_of(tmp_path), weights)


@pytest.mark.parametrize("name", ["plain", "moh"])
def test_a_bundled_policy_is_small(name):
    assert 1e6 < sum(file.stat().st_size for file in (BUNDLED / name).rglob("*")) < 10e6
