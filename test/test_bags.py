"""Recording, reading and replaying, from one live run."""

import io
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import PIL.Image
import psutil
import pytest
from bags import changed, format_1_bag, messages_of, write
from conftest import autohorizon
from rig import patient, recorded
from rosbags.rosbag2 import StoragePlugin
from ruamel.yaml import YAML
from sensor_msgs.msg import JointState
from test_live import SEED, running

from autohorizon_ros.analysis.bag_reader import Bag
from autohorizon_ros.analysis.bag_types import message_types
from autohorizon_ros.analysis.bag_writer import ForeignRecorder
from autohorizon_ros.analysis.run import Run
from autohorizon_ros.analysis.signals import sampled
from autohorizon_ros.checkpoints.location import fingerprint
from autohorizon_ros.errors import InputError
from autohorizon_ros.graph import robot
from autohorizon_ros.graph.dds import isolated_environment
from autohorizon_ros.graph.description import describe
from autohorizon_ros.graph.process import Process
from autohorizon_ros.graph.recording import recorded_topics, rosbag2_command
from autohorizon_ros.graph.replay import describe_sensors
from autohorizon_ros.nodes.operator import operating
from autohorizon_ros.report.page import write_report
from autohorizon_ros.settings import BUNDLED
from autohorizon_ros.settings.arguments import Arguments
from autohorizon_ros.settings.replay import ReplayArguments
from autohorizon_ros.settings.station import SIMULATED_STATION, StationSettings

pytestmark = pytest.mark.xdist_group("bags")
STATION = patient(SIMULATED_STATION.read_text()).replace("grace: 1", "grace: 5")


def figures(*arguments, cwd):
    done = autohorizon(*arguments, "--json", cwd=cwd)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """With a bag of a copied checkpoint whose settings are not its own policy.yaml's."""
    folder = tmp_path_factory.mktemp("bags")
    (folder / "station.yaml").write_text(STATION)
    shutil.copytree(BUNDLED / "plain", folder / "mine")
    (folder / "mine/policy.yaml").rename(folder / "mine/elsewhere.yaml")
    words = ["checkpoint:=mine", "policy:=mine/elsewhere.yaml", "station:=station.yaml", f"seed:={SEED}"]
    figures("run", *words, "episodes:=1", "strategy:=autohorizon_rtc", "record_cameras:=true", cwd=folder)
    return folder


@pytest.fixture
def bag(home):
    return next((home / "runs").iterdir())


def test_a_bag_says_how_it_was_made_to_an_independent_reader(home):
    topics = recorded(home)
    run, policy = (json.loads(topics[name][-1].data) for name in ("/configuration", "/policy_configuration"))
    assert (run["format"], run["arguments"]["strategy"], run["station"]["delivery_margin"]) == (
        2,
        "autohorizon_rtc",
        0.15,
    )
    assert policy["description"]["fingerprint"] == fingerprint(BUNDLED / "plain") != fingerprint(BUNDLED / "moh")
    assert policy["sources"]["horizon"].endswith("elsewhere.yaml")
    assert len(topics["/top/image_raw"]) > 3 * len(topics["/observation"]) > 0


def test_the_metadata_has_all_that_jazzys_parser_reads(bag):
    """The keys and types are those of rosbag2_storage's yaml.hpp and qos.cpp, for version 9."""
    top = YAML().load(bag / "metadata.yaml")["rosbag2_bagfile_information"]
    assert (top["version"], top["storage_identifier"], top["custom_data"]) == (9, "mcap", {"autohorizon_format": "2"})
    assert all(isinstance(top[key], str) for key in ("compression_format", "compression_mode", "ros_distro"))
    assert [file["path"] for file in top["files"]] == top["relative_file_paths"] == [next(bag.glob("*.mcap")).name]
    for part in (top, *top["files"]):
        assert min(part["duration"]["nanoseconds"], part["starting_time"]["nanoseconds_since_epoch"]) > 0
        assert part["message_count"] == sum(topic["message_count"] for topic in top["topics_with_message_count"])
    for topic in (entry["topic_metadata"] for entry in top["topics_with_message_count"]):
        (qos,) = topic["offered_qos_profiles"]
        assert (topic["serialization_format"], topic["type_description_hash"][:7]) == ("cdr", "RIHS01_")
        assert (qos["history"], qos["depth"], qos["reliability"], qos["liveliness"]) == (
            "keep_last",
            10,
            "reliable",
            "automatic",
        )
        assert (qos["durability"] == "volatile") == topic["type"].startswith(("sensor_msgs", "trajectory_msgs"))
        assert all(set(qos[key]) == {"sec", "nsec"} for key in ("deadline", "lifespan", "liveliness_lease_duration"))
        assert qos["avoid_ros_namespace_conventions"] is False


def test_every_chunk_is_inferred_again_even_a_guided_one(bag, tmp_path):
    exchanges = [exchange for exchange in Run(bag).exchanges if exchange.chunk]
    again = figures("replay", bag, cwd=tmp_path)
    assert again["chunks"] == len(exchanges) > sum(len(e.request.previous) > 0 for e in exchanges) > 1
    assert again["max_difference"] <= 1e-5
    assert (again["horizons_changed"], again["notes"]) == (0, [])


def test_another_checkpoint_and_selector_show_their_differences(bag, tmp_path):
    other = figures("replay", bag, "--checkpoint", BUNDLED / "moh", "--selector", "consensus:ratio=1", cwd=tmp_path)
    assert other["max_difference"] > 0.01
    assert other["horizons_changed"] == other["chunks"]
    assert "is not the checkpoint that was recorded" in other["notes"][0]


def test_a_bag_of_format_1_opens_whole(tmp_path):
    old = format_1_bag(tmp_path)
    assert len(list(messages_of(old))) == Bag(old).counts.total() > 500
    again, (result,) = figures("replay", old, cwd=tmp_path), write_report([old])["results"]
    # It may have been recorded on another kind of processor, and the weights are bfloat16.
    assert (again["chunks"], again["max_difference"] < 0.05) == (6, True)
    assert (result["label"], result["successes"], result["hold_fraction"]) == ("autohorizon_rtc", 1, 0)


def test_the_recorded_motion_runs_again_in_the_simulator(home, bag, tmp_path):
    words = ["mode:=motion", f"station:={home / 'station.yaml'}"]
    first, second = Run(bag), Run(Path(figures("replay", bag, *words, cwd=tmp_path)["bag"]))
    old, new = (run.motion(1, first.joints)[0][:, first.arm_joints] for run in (first, second))
    assert np.ptp(new, axis=0).max() > 0.5
    assert np.abs(new[:, None] - old).max(axis=2).min(axis=1).max() < 0.1, "each pose is on the recorded path"
    assert (second.episodes[0].seed, second.episodes[0].fault) == (SEED, "")


def test_the_motion_of_another_robot_is_refused(bag):
    with pytest.raises(InputError, match=r"it has left_joint1, .*, right_gripper, and the station has elbow, wrist$"):
        Run(bag).motion(1, ["elbow", "wrist"])


def test_someone_elses_bag_is_played_through_the_observer_and_commands_nothing(bag, tmp_path):
    types, names = message_types().types, {"top": "high", "left_wrist": "l", "right_wrist": "r"}

    def as_humble_recorded_it():
        for topic, seconds, message in messages_of(bag):
            if topic.endswith("/image_raw"):
                PIL.Image.fromarray(message.data.reshape(240, 320, 3)).save(file := io.BytesIO(), "JPEG")
                message.header.stamp.sec = 0
                picture = types["sensor_msgs/msg/CompressedImage"](
                    message.header, "jpeg", np.frombuffer(file.getvalue(), "u1")
                )
                yield f"/cam/{names[topic.split('/')[1]]}/compressed", seconds, picture
            elif "joint" in topic:
                yield topic.replace("/joint_states", "/robot/joint_states"), seconds, message

    theirs = write(tmp_path / "theirs", as_humble_recorded_it(), StoragePlugin.SQLITE3, version=8)
    with sqlite3.connect(next(theirs.glob("*.db3"))) as database:  # Humble stores no definitions
        database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version = 3")
    (theirs / "metadata.yaml").write_text((theirs / "metadata.yaml").read_text().replace("version: 8", "version: 5"))
    with pytest.raises(InputError, match="no bag of ours"):
        Run(theirs)
    (tmp_path / "station.yaml").write_text(STATION)
    renamed = "topics:=" + ",".join(f"{ours}=/cam/{name}/compressed" for ours, name in names.items())
    played = figures("replay", theirs, "mode:=sensors", renamed, "every:=0.5", "station:=station.yaml", cwd=tmp_path)
    run, original = Run(Path(played["bag"])), Run(bag)
    assert played["chunks"] == len(run.exchanges) >= 8
    assert not run.bag.topics("JointTrajectory", "ExecutorStatus")
    for exchange in run.exchanges:
        assert original.start - 5 < exchange.asked < original.end + 1
        then = sampled(original.measured, run.joints, np.array([exchange.asked]))[0]
        assert np.isnan(then).all() or np.abs(exchange.request.state - then).max() < 0.5
    assert Path(write_report([run.bag.path])["report"]).exists()


def test_a_killed_recorder_loses_only_the_last_second(tmp_path):
    (tmp_path / "station.yaml").write_text(STATION)
    with running(tmp_path, "strategy:=rtc") as run:
        time.sleep(1.5)
        run.nodes["recorder"].kill()
        killed = time.time()
        run.assert_ends(1)
    (bag,) = (tmp_path / "runs").iterdir()
    assert not (bag / "metadata.yaml").exists()
    assert Run(bag).measured["left_joint1"].times[-1] > killed - 1
    assert "was never closed" in write_report([bag])["runs"][0]["diagnosis"][0]
    again = figures("replay", bag, cwd=tmp_path)
    assert (again["chunks"] >= 1, again["max_difference"] <= 1e-5) == (True, True)


def test_a_file_cut_anywhere_is_read_as_far_as_it_goes(tmp_path):
    file = next(format_1_bag(tmp_path).glob("*.mcap"))
    content, whole, counts = file.read_bytes(), Bag(file).counts.total(), []
    for size in [*np.random.default_rng(0).integers(1_200_000, len(content), 8).tolist(), len(content) - 3]:
        file.write_bytes(content[:size])
        bag = Bag(file.parent)
        assert "is cut short" in bag.damage
        counts.append(bag.counts.total())
    assert 0 < min(counts) < max(counts) == whole


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda file: file.write_bytes(b""), "is empty"),
        (lambda file: file.write_bytes(b"not a bag at all" * 100), "is damaged"),
        (lambda file: file.write_bytes((b := file.read_bytes())[:90] + b"\xff" * 200_000 + b[200_090:]), "is damaged"),
        (lambda file: file.unlink(), "there is no .mcap or .db3 file"),
        (lambda file: file.with_name("metadata.yaml").write_text("a: ["), "is damaged"),
    ],
    ids=["empty", "foreign", "overwritten", "missing", "metadata"],
)
def test_a_damaged_bag_is_named(tmp_path, harm, message):
    harm(next(format_1_bag(tmp_path).glob("*.mcap")))
    with pytest.raises(InputError, match=message):
        Run(tmp_path / "bag")


@pytest.mark.parametrize(
    ("without", "words", "message"),
    [
        ("/observation", [], "no chunk with its observation"),
        ("/policy_info", [], "no policy_info"),
        ("/left_arm_controller/joint_trajectory", ["mode:=motion"], "no commands for every joint"),
        ("", ["mode:=motion", "episode:=2"], "there is no episode 2"),
        ("", ["robot:=yam"], "it is for mode:=motion"),
        ("", ["mode:=motion", "robot:=yam"], "needs station:="),
    ],
)
def test_replay_names_what_it_lacks(tmp_path, without, words, message):
    bag = changed(format_1_bag(tmp_path), tmp_path / "less", lambda topic, _: topic != without)
    done = autohorizon("replay", bag, *words, cwd=tmp_path)
    assert (done.returncode, message in done.stderr, len(done.stderr.splitlines())) == (2, True, 1), done.stderr


def test_a_newer_format_is_refused(bag, tmp_path):
    def newer(topic, message):
        if topic == "/configuration":
            message.data = json.dumps({"format": 3})
        return "image" not in topic

    with pytest.raises(InputError, match="has format 3"):
        Run(changed(bag, tmp_path / "newer", newer))


def test_rosbag2_gets_the_same_topics_where_it_is_installed(monkeypatch):
    def recorder(*words):
        return describe(Arguments.from_words(list(words))).processes[-1].parameters["rosbag2"]

    monkeypatch.setattr(robot, "rosbag2_is_installed", lambda: False)
    with pytest.raises(InputError, match="ros-jazzy-rosbag2"):
        recorder("recorder:=rosbag2")
    assert not recorder()
    monkeypatch.setattr(robot, "rosbag2_is_installed", lambda: True)
    assert (recorder(), recorder("recorder:=builtin")) == (True, False)
    sensors = describe_sensors(ReplayArguments(bag=Path("bag"), mode="sensors"))
    assert not sensors.processes[-1].parameters["rosbag2"], "it and the player would wait for each other"
    names = list(recorded_topics(StationSettings.read(SIMULATED_STATION), cameras=False))
    assert rosbag2_command(Path("bag"), names, False)[-len(names) - 1 :] == ["--topics", *names]


def test_the_recorder_does_not_seem_to_listen_before_it_has_found_the_joint_states(tmp_path):
    """Arming waits for that subscription."""
    recorder = Process("recorder", {"station": str(SIMULATED_STATION), "bag": str(tmp_path / "bag")})
    with (
        patch.dict(os.environ, isolated_environment()),
        subprocess.Popen([sys.executable, *recorder.arguments]) as process,
        operating("") as operator,
    ):
        try:
            assert operator.wait(lambda: operator.node.count_subscribers("executor/heartbeat"), 60)
            assert not operator.wait(lambda: operator.node.count_subscribers("joint_states"), 0.3)
            operator.node.create_publisher(JointState, "joint_states", 1)
            assert operator.wait(lambda: operator.node.count_subscribers("joint_states"), 60)
        finally:
            process.terminate()


def test_another_recorders_end_is_noticed_and_it_does_not_outlive_us():
    failed, healthy = ForeignRecorder(["false"]), ForeignRecorder(["sleep", "60"])
    time.sleep(0.5)
    for recorder in (failed, healthy):
        recorder.close()
    assert (failed.loss, healthy.loss) == ("the recording has stopped: `false` ended with status 1", "")
    code = f"from {ForeignRecorder.__module__} import *\n"
    code += "ForeignRecorder(['sleep', '60']); time.sleep(0.5); print(); input()"
    with psutil.Popen([sys.executable, "-u", "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        (child,) = parent.children()
        parent.send_signal(signal.SIGKILL)
    assert not psutil.wait_procs([child], 5)[1] or child.status() == psutil.STATUS_ZOMBIE
