"""robot:=external and `autohorizon check`, in real processes."""

import json
import os
import pty
import signal
import subprocess

import numpy as np
import PIL.Image
import pytest
from conftest import autohorizon
from rig import CAN, COMMAND, external_station, hardware, launched, patient, prepare, recorded, script, yam_station
from sensor_msgs.msg import JointState

from autohorizon_ros.station.layout import START_POSE

OPEN = -0.0475  # m


@pytest.fixture
def folder(tmp_path):
    np.savetxt(tmp_path / "pose", [*START_POSE[:6], OPEN])
    return tmp_path


def path_of(joint, states):
    return np.array([state.position[state.name.index(joint)] for state in states if joint in state.name])


@pytest.mark.parametrize(("arm", "gripper"), [("trajectory", "array"), ("point", "trajectory"), ("array", "point")])
def test_each_interface_gets_the_motion_in_its_own_units(folder, arm, gripper):
    with launched(folder, "external", patient(external_station(arm, gripper)), "strategy:=rtc") as rig:
        rig.do("arm", "start")
        rig.sleep(2)
        assert rig.state == "running"
        rig.process.send_signal(signal.SIGINT)
        rig.assert_ends(130)
    bag = recorded(folder)
    finger, joint = path_of("finger", bag["/joint_states"]), path_of("joint1", bag["/joint_states"])
    assert bag["/chunk_request"][0].state[6] == pytest.approx(1)
    np.testing.assert_allclose([finger[0], finger.min(), finger.max(), finger[-1]], [OPEN, OPEN, 0, 0], atol=1e-6)
    assert np.ptp(joint) > 0.2
    commands = bag["/arm_controller/joint_trajectory"]
    if arm != "trajectory":
        steps = np.diff(
            [m.data if arm == "array" else np.ravel([p.positions for p in m.points]) for m in commands], axis=0
        )
        assert steps.shape[1] == 6
        assert np.abs(steps).max() <= 1.5 * 0.02 + 1e-9


def test_a_controller_that_ignores_us_is_a_fault_and_gets_no_jump_when_it_wakes(folder):
    station = patient(external_station("point")).replace("max_gap: 0.6", "max_gap: 0.2")
    with launched(folder, "external", station) as rig:
        states = rig.collect(JointState, "/joint_states")
        (folder / "deaf").touch()
        rig.do("arm", "start")
        rig.until(lambda: rig.state == "fault")
        assert "the controller does not follow" in rig.cause
        rig.do("reset")
        (folder / "deaf").unlink()
        rig.sleep(0.5)
        assert not np.ptp(path_of("joint1", states))
        rig.do("arm", "start")
        rig.until(lambda: np.ptp(path_of("joint1", states)) > 0.02)
        path = path_of("joint1", states)
        assert abs(path[path != path[0]][0] - path[0]) < 0.05


def check(folder, robot, station, *arguments):
    arguments = [*prepare(folder, robot, station), *arguments]
    with hardware(folder, robot):
        done = autohorizon("check", *arguments, "--json", cwd=folder)
    assert "Traceback" not in done.stderr
    figures = json.loads(done.stdout)
    assert done.returncode == (not figures["passed"]), done.stderr
    return figures, {
        item["name"]: f"{item['text']} -> {item['remedy']}" for item in figures["checks"] if item["remedy"]
    }


def test_check_passes_a_good_station_without_moving_and_saves_what_the_model_sees(folder):
    figures, failures = check(folder, "yam", patient(yam_station()), "strategy:=rtc")
    assert (failures, figures["moved"]) == ({}, False)
    names = {item["name"] for item in figures["checks"]}
    assert names >= {
        f"CAN {CAN['left']}",
        "publishers",
        "clocks",
        "joint state rate",
        "camera top",
        "grippers",
        "latency",
    }
    assert not np.ptp(np.fromfile(folder / f"{CAN['left']}.log").reshape(-1, 8)[:, 1:], axis=0).any()
    assert (folder / f"{CAN['left']}.closed").exists()
    top = np.asarray(PIL.Image.open(figures["picture"]))[24:248, 8:232]
    assert not top[:28].any(), "the letterbox"
    np.testing.assert_array_equal(top[40, 12], np.random.default_rng(0).integers(256, size=(6, 8, 3), dtype="u1")[0, 0])


def test_check_names_each_failure_with_its_remedy_and_then_does_not_move(folder):
    (folder / "capped").write_text("wrist")
    station = patient(external_station()).replace(", scale: -0.0475", "")
    figures, failures = check(folder, "external", station, "strategy:=rtc", "latency_ms:=900", "--move")
    assert not figures["moved"]
    assert "finger reads -0.0475" in failures["grippers"]
    assert "`scale`" in failures["grippers"]
    assert "lens cap" in failures["camera wrist"]
    assert "set speed_scale to" in failures["policy"]


@pytest.mark.parametrize(
    ("change", "remedy"),
    [("s/ERROR-ACTIVE/BUS-OFF/", "BUS-OFF"), ('s/"UP", //', "is down"), ("s/1000000/500000/", "500000 bit/s")],
)
def test_check_starts_nothing_on_a_bad_can_link(folder, change, remedy):
    arguments = prepare(folder, "yam", yam_station())
    script(folder / "ip", f"{(folder / 'ip').read_text().splitlines()[1]} | sed '{change}'")
    done = autohorizon("check", *arguments, cwd=folder, PATH=f"{folder}:{os.environ['PATH']}")
    assert done.returncode == 1
    assert remedy in done.stdout
    assert f"sudo ip link set {CAN['left']} up type can bitrate 1000000" in done.stdout
    assert not (folder / f"{CAN['left']}.log").exists()


def test_check_asks_at_a_terminal_and_then_verifies_every_joint(folder):
    command = [COMMAND, "check", *prepare(folder, "external", patient(external_station())), "--json"]
    terminal, its_end = pty.openpty()
    with hardware(folder, "external"):
        os.write(terminal, b"y\n")
        done = subprocess.run(command, cwd=folder, stdin=its_end, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert "Move now? [y/N]" in done.stderr
    moves = [item["name"] for item in json.loads(done.stdout)["checks"] if "of the move" in item["text"]]
    assert moves == [f"move {joint}" for joint in [*(f"joint{number}" for number in range(1, 7)), "finger"]]
