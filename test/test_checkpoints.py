"""Each kind of checkpoint against its own library's outputs, and the mismatches that are refused."""

import json
import os
import pickle
import shutil
import zipfile

import numpy as np
import pytest
import safetensors.numpy
from conftest import autohorizon
from references import DATA, OPENPI, RELATIVE, SETTINGS, cases, observation

from autohorizon_ros.checkpoints.checkpoint import Checkpoint
from autohorizon_ros.checkpoints.tokenizers import Tokenizer, find_tokenizer
from autohorizon_ros.errors import InputError
from autohorizon_ros.horizon import consensus
from autohorizon_ros.policy import load_policy

LEROBOT = DATA / "lerobot_yam/pretrained_model"
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9354105072\n"


@pytest.mark.parametrize("name", SETTINGS)
def test_matches_its_own_library(name):
    policy = load_policy(DATA / name, dtype="float32", **SETTINGS[name])
    for case in cases(f"{name}/cases.npz"):
        chunk = policy.infer(
            *observation(case), noise=case["noise"], selector="consensus" if name == "moh" else "attention"
        )
        assert policy.tokens(str(case["prompt"]), case["state"]) == case["tokens"].tolist()
        np.testing.assert_allclose(chunk.actions, case["actions"], atol=1e-4, rtol=0)
        if name == "moh":
            steps = [consensus(chunk.disagreement, range(3, 31, 3), ratio=ratio).steps for ratio in case["ratios"]]
            assert steps == case["replan_steps"].tolist()
        elif name != "pi0_pytorch":
            np.testing.assert_allclose(chunk.attention, case["attention"], atol=1e-5, rtol=0)
            found = chunk.horizon.steps, chunk.horizon.forward, chunk.horizon.backward
            assert found == (case["execution_steps"], case["forward_horizon"], case["backward_horizon"])


@pytest.fixture
def mine(tmp_path):
    return shutil.copytree(LEROBOT, tmp_path / "mine")


def edit(file, change):
    document = json.loads(file.read_text())
    change(document)
    file.write_text(json.dumps(document))


def rewrite(file, change):
    safetensors.numpy.save_file(change(safetensors.numpy.load_file(file)), file)


def encoded(checkpoint, **settings):
    return load_policy(checkpoint, **settings).codec.encode(*observation(cases("lerobot_yam/cases.npz")[2]), None)


def test_lerobot_04_pads_state_and_pictures_otherwise_and_is_never_guessed(mine):
    later = encoded(mine)
    edit(mine / "config.json", lambda config: config.pop("use_relative_actions"))
    with pytest.raises(InputError, match=r"`lerobot` \(0\.4 or 0\.5"):
        load_policy(mine)
    assert encoded(mine, lerobot="0.5").tokens == later.tokens
    stated = encoded(mine, lerobot="0.4")
    edit(mine / "config.json", lambda config: config.pop("use_peft"))  # as before 0.4.3
    assert encoded(mine).tokens == stated.tokens
    tokenizer = Tokenizer(mine / "vlm/tokenizer.json", 448)
    ending, padded = tokenizer.encode(";\nAction: "), tokenizer.encode(" 128" * 18 + ";\nAction: ")
    assert stated.tokens == later.tokens[: -len(ending)] + padded
    np.testing.assert_array_equal(stated.pictures[:, 49:175], later.pictures[:, 49:175])
    assert (np.unique(stated.pictures[:, :49] / 127.5 - 1), np.unique(later.pictures[:, :49] / 127.5 - 1)) == (-3, -1)


def test_without_names_lerobot_makes_the_grippers_relative_too(mine):
    assert list(Checkpoint(mine).settings.relative) == RELATIVE
    edit(mine / "policy_preprocessor.json", lambda p: p["steps"][2]["config"].update(action_names=None))
    edit(mine / "policy_preprocessor.json", lambda p: p["steps"][2].update(registry_name="delta_actions_processor"))
    assert all(Checkpoint(mine).settings.relative)


@pytest.mark.parametrize("part", ["", "pretrained_model", "pretrained_model/model.safetensors", "pretrained_model/vlm"])
def test_a_checkpoint_is_found_from_its_parent_or_child(part):
    assert Checkpoint(DATA / "lerobot_yam" / part).folder == LEROBOT.resolve()
    assert Checkpoint(DATA / "pi05/params").folder == DATA / "pi05"


def test_of_several_steps_none_is_chosen(tmp_path):
    steps = tmp_path / "checkpoints"
    shutil.copytree(LEROBOT, steps / "000100/pretrained_model")
    (steps / "last").symlink_to("000100")
    assert Checkpoint(tmp_path).folder == steps / "000100/pretrained_model"
    shutil.copytree(steps / "000100", steps / "000200")
    with pytest.raises(InputError, match=r"one of: checkpoints/000100/pretrained_model, checkpoints/000200"):
        Checkpoint(tmp_path)


def cached(cache, repository, folder, inside=""):
    """As huggingface_hub keeps a download."""
    root = cache / f"models--{repository.replace('/', '--')}"
    shutil.copytree(folder, root / "snapshots" / ("a" * 40) / inside)
    (root / "refs").mkdir(exist_ok=True)
    (root / "refs/main").write_text("a" * 40)


def test_a_hugging_face_name_and_the_tokenizer_come_from_the_hubs_cache(tmp_path, mine):
    cached(tmp_path / "hub", "google/paligemma-3b-pt-224", mine / "vlm")
    shutil.rmtree(mine / "vlm")
    cached(tmp_path / "hub", "lab/towels", mine, "runs/best")
    offline = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1", "OPENPI_DATA_HOME": str(tmp_path)}
    done = autohorizon("probe", "checkpoint:=lab/towels/runs", "--json", cwd=tmp_path, **offline)
    figures = json.loads(done.stdout)
    assert figures["name"].endswith("runs/best")
    assert "models--google--paligemma" in figures["settings"]["tokenizer"]["value"]
    assert figures["settings"]["relative"]["source"].endswith("policy_preprocessor.json")
    missing = autohorizon("probe", "--checkpoint", "lab/typo", cwd=tmp_path, **offline)
    assert (missing.returncode, "lab/typo is no folder here, and Hugging Face" in missing.stderr) == (2, True)


def test_the_tokenizer_is_found_in_openpis_cache_or_its_download_is_explained(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENPI_DATA_HOME", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    usual = tmp_path / "big_vision/paligemma_tokenizer.model"
    with pytest.raises(InputError, match=f"curl --create-dirs -o {usual} https://storage.googleapis.com/big_vision"):
        find_tokenizer(DATA / "pi05", None)
    usual.parent.mkdir()
    usual.touch()
    assert find_tokenizer(DATA / "pi05", None) == usual
    with pytest.raises(InputError, match="trained with the tokenizer 'lab/other'"):
        find_tokenizer(DATA / "pi05", None, "lab/other")


def truncate(file):
    file.write_bytes(file.read_bytes()[:-1000])


def renumber(tokenizer):
    tokenizer["model"]["vocab"].update({"<bos>": 1, "<eos>": 2})
    tokenizer["added_tokens"] = []


STATISTICS = "policy_preprocessor_step_3_normalizer_processor.safetensors"
DAMAGE = {
    "merges.txt or vocab.json": lambda path: [(path / "vlm" / name).touch() for name in ("merges.txt", "vocab.json")],
    "another model's tokenizer": lambda path: edit(path / "vlm/tokenizer.json", renumber),
    "model.safetensors is damaged or incomplete": lambda path: truncate(path / "model.safetensors"),
    "model.safetensors is a Git LFS pointer": lambda path: (path / "model.safetensors").write_text(POINTER),
    "tokenizer.json is a Git LFS pointer": lambda path: (path / "vlm/tokenizer.json").write_text(POINTER),
    "1 missing, such as time_mlp_in.bias": lambda path: rewrite(
        path / "model.safetensors", lambda tensors: {k: v for k, v in tensors.items() if "time_mlp_in.bias" not in k}
    ),
    "1 unexpected, such as memory.weight": lambda path: rewrite(
        path / "model.safetensors", lambda tensors: tensors | {"model.memory.weight": np.zeros(3, np.float32)}
    ),
    "observation.state has no statistics q01 and q99": lambda path: rewrite(
        path / STATISTICS, lambda tensors: {k: v for k, v in tensors.items() if "q01" not in k}
    ),
    "policy_postprocessor.json is missing": lambda path: (path / "policy_postprocessor.json").unlink(),
    "the processor step 'image_crop_resize_processor'": lambda path: edit(
        path / "policy_preprocessor.json", lambda p: p["steps"].append({"registry_name": "image_crop_resize_processor"})
    ),
    "the processor step 'lab.Smoother'": lambda path: edit(
        path / "policy_postprocessor.json", lambda p: p["steps"].append({"class": "lab.Smoother"})
    ),
    "we implement only": lambda path: edit(path / "policy_preprocessor.json", lambda p: p["steps"].reverse()),
    "only one of its two processors": lambda path: edit(
        path / "policy_postprocessor.json", lambda p: p["steps"].pop(1)
    ),
    "type: Input should be 'pi05'": lambda path: edit(path / "config.json", lambda c: c.update(type="smolvla")),
    "use_visual_memory": lambda path: edit(path / "config.json", lambda c: c.update(use_visual_memory=True)),
    "config.json: Invalid JSON": lambda path: (path / "config.json").write_text('{"type": "pi'),
    "horizon is 16 in .*policy.yaml, but 50 in": lambda path: (path / "policy.yaml").write_text("horizon: 16"),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_lerobot_checkpoint_that_would_move_wrongly_is_refused(mine, message):
    DAMAGE[message](mine)
    with pytest.raises(InputError, match=message):
        load_policy(mine)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (
            "pi05",
            {"relative": [False] * 14},
            "`relative` is false for joint 2, but its statistics are those of offsets",
        ),
        ("pi05", {"relative": [True] * 14}, "`relative` is true for joint 7, but its statistics are those of absolute"),
        ("pi05_lora", {"relative": RELATIVE}, "`relative` is true for joint 2"),
        ("pi0", {"state_in_prompt": True}, "the tensors, which are π0's"),
        ("pi0_pytorch", {"horizon": 50}, "horizon is 50 in the arguments, but 30 in .*config.json"),
        ("moh", {"mixture": (), "horizon": 30}, "has a gate, so set `mixture`"),
        ("moh", {"mixture": (30, 15)}, "must ascend"),
        ("moh", {"cameras": {"right_wrist_0_rgb": "top"}}, "unknown camera key 'right_wrist_0_rgb'"),
        ("pi05", {"camera_slots": 2}, "is none"),
        ("pi05", {"cameras": {"top": "top"}}, "unknown camera key 'top'"),
    ],
)
def test_settings_that_contradict_a_checkpoint_are_refused(name, change, message):
    with pytest.raises(InputError, match=message):
        load_policy(DATA / name, **SETTINGS[name] | change)


def test_a_pickle_runs_no_code_and_a_truncated_one_is_named(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    file = shutil.copytree(DATA / "moh", tmp_path / "moh") / "model.pt"
    truncate(file)
    with pytest.raises(InputError, match=r"model\.pt is damaged or incomplete"):
        load_policy(file, **SETTINGS["moh"])
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("model/data.pkl", pickle.dumps({"weight": Payload()}))
    with pytest.raises(InputError, match=r"refers to posix\.mkdir, and we run no pickled code"):
        load_policy(file, **SETTINGS["moh"])
    assert not (tmp_path / "ran").exists()


def test_joints_in_another_order_than_the_checkpoints_are_refused():
    policy = load_policy(LEROBOT)
    names = policy.description.joint_names
    policy.require_order([f"other_{name}" for name in names])
    with pytest.raises(InputError, match="in the policy's order: left_joint1"):
        policy.require_order([*names[7:], *names[:7]])


@pytest.mark.parametrize("command", ["run", "probe"])
def test_an_end_effector_checkpoint_is_refused_for_the_station(tmp_path, command):
    shutil.copy(DATA.parents[1] / "config/station.yaml", tmp_path)
    (tmp_path / "policy.yaml").write_text("rate: 10\ncameras: {observation.images.image: top}")
    files = f"checkpoint:={DATA / 'lerobot_libero'}", "policy:=policy.yaml", "station:=station.yaml"
    done = autohorizon(command, *files, cwd=tmp_path)
    assert done.returncode == 2
    assert "the station has 14" in done.stderr
    assert "end-effector" in done.stderr


def test_pi0_has_room_for_a_short_prompt_only():
    policy = load_policy(DATA / "pi0", horizon=50, relative=RELATIVE, **OPENPI)
    with pytest.raises(InputError, match="at most 48 tokens"):
        policy.tokens("fold the towel " * 20, np.zeros(14))
