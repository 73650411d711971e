import pytest

from autohorizon_ros.control.strategies import STRATEGIES, Guided, Minimum, Strategy
from autohorizon_ros.errors import InputError
from autohorizon_ros.settings import CONFIG
from autohorizon_ros.settings.policy import PolicySettings
from autohorizon_ros.settings.station import SIMULATED_STATION, StationSettings

TEXT = SIMULATED_STATION.read_text()


def read(tmp_path, content):
    (tmp_path / "station.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return StationSettings.read(tmp_path / "station.yaml")


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n"),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        "---\n" + TEXT.replace("margin: 0.05", "margin: 5e-2").replace("scale: 1.0", "scale: 1"),
        TEXT.replace("velocity: 2,", "velocity: '2.0',"),
    ],
    ids=["crlf", "bom", "utf-16", "numbers", "quoted"],
)
def test_a_file_as_users_save_it_reads_the_same(tmp_path, content):
    assert read(tmp_path, content) == StationSettings.read(SIMULATED_STATION)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("speed_scale", "sped_scale", "unknown key 'sped_scale'; the nearest is 'speed_scale'"),
        ("jerk: 900", "jerks: 900", "joints.left_gripper: unknown key 'jerks'; the nearest is 'jerk'"),
        ("speed_scale: 1.0", "speed_scale: 0.2\nspeed_scale: 1.0", "duplicate key"),
        ("speed_scale: 1.0", "speed_scale: 0,5", "speed_scale: .*not '0,5'"),
        ("speed_scale: 1.0", "speed_scale:", "speed_scale"),
        ("speed_scale: 1.0", "speed_scale: 2", "less than or equal to 1"),
        ("velocity: 3", "velocity: inf", "finite"),
        ("velocity: 3", "velocity: -3", "greater than 0"),
        ("[0, 1]", "[1, 0]", "lower below upper"),
        (", left_gripper]\n  -", "]\n  -", "'left_gripper' must be in one controller"),
        (", left_gripper]", ", left_gripper" * 70 + "]", "at most 64"),
        ("top/image_raw", "top image", "cameras.top.topic"),
        ("top/image_raw", "left_wrist/image_raw", "used twice"),
        ("cameras:", "cameras: [", "not valid YAML"),
        ("cameras:", "a: " + "[" * 5000, "depth"),
        ("cameras:", "#" * 300_000, "larger than the limit"),
        (TEXT, "", "valid dictionary"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_station_file_is_refused_by_name(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"station.yaml.*{message}"):
        read(tmp_path, TEXT.replace(old, new))


def test_the_example_policy_file_is_valid_and_its_paths_start_at_the_file(tmp_path):
    example = (CONFIG / "policy.example.yaml").read_text()
    (tmp_path / "p.yaml").write_text(example + "tokenizer: big_vision/paligemma_tokenizer.model")
    settings = PolicySettings.read(tmp_path / "p.yaml")
    assert settings.tokenizer == tmp_path / "big_vision/paligemma_tokenizer.model"
    assert (settings.horizon, settings.rate, sum(settings.relative)) == (50, 30, 12)


def test_strategy_options_reach_the_part_that_owns_them():
    strategy = Strategy.parse("rtc:s_min=10, schedule=linear,beta=2e1")
    assert (strategy.trust, strategy.join) == (Minimum(s_min=10), Guided(schedule="linear", beta=20))
    assert {name for name in STRATEGIES if Strategy.parse(name).waits} == {
        "autohorizon",
        "autohorizon_custom",
        "fixed",
        "moh",
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("autohorizen", "nearest is 'autohorizon'"),
        ("autohorizon:hold_thr=0.2", "official constants.*autohorizon_custom"),
        ("fixed:step=3", "nearest is 'steps'"),
        ("fixed:beta=3", "unknown option 'beta'"),
        ("fixed:steps=0", "greater than 0"),
        ("fixed:steps=3,steps=4", "given twice"),
        ("fixed:steps=51", "chunks have 50 rows"),
        ("rtc:schedule=cubic", "'exp', 'linear', 'ones' or 'zeros'"),
        ("moh", "gate_out_proj"),
    ],
)
def test_a_bad_strategy_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        Strategy.parse(text).require_fit(50, is_mixture=False)
