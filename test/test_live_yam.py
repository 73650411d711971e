"""robot:=yam in real processes, down to a fake of i2rt."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from bags import format_1_bag
from conftest import autohorizon
from diagnostic_msgs.msg import DiagnosticArray
from rig import CAN, launched, patient, recorded, yam_station
from std_msgs.msg import Bool
from trajectory_msgs.msg import JointTrajectory

from autohorizon_ros import msg, topics
from autohorizon_ros.errors import InputError
from autohorizon_ros.graph.process import Process
from autohorizon_ros.nodes.base import CONVERSATION, LATCHED
from autohorizon_ros.station.layout import START_POSE

SIDES = ("left", "right")
STATION = patient(yam_station())


def at_the_start_pose(folder, *arguments, **options):
    for side, pose in zip(SIDES, START_POSE.reshape(2, 7), strict=True):
        np.savetxt(folder / f"{CAN[side]}.pose", pose)
    return launched(folder, "yam", STATION, "strategy:=rtc", *arguments, **options)


def set_off(rig):
    """Returns with both arms moving, and gripping something."""
    rig.do("arm", "start")
    rig.until(lambda: rig.commands("left")[1][-1, 6] < 0.01)


def assert_rest_with_grip(rig, side):
    rig.sleep(1.5)
    times, commands = rig.commands(side)
    assert np.ptp(commands[times > times[-1] - 0.4], axis=0).max() < 1e-9
    assert times[-1] > time.time() - 1, "it is still being held"
    assert commands[-1, 6] < 0.01
    assert np.abs(commands[-1, 1:6]).max() > 0.5, "nothing has parked"


def assert_holds_until_released(rig, status):
    rig.until(lambda: "autohorizon control release" in rig.log)
    assert_rest_with_grip(rig, "right")
    assert not rig.released
    assert autohorizon("control", "release", cwd=rig.folder).stdout == "released\n"
    rig.assert_ends(status)
    assert rig.released


def test_from_a_cold_start_to_a_rollout_and_back_to_the_park_pose(tmp_path):
    with launched(tmp_path, "yam", STATION) as rig:
        rig.until(lambda: not rig.cause)
        refusal = autohorizon("control", "start", cwd=tmp_path)
        assert (refusal.returncode, "disarmed" in refusal.stderr) == (2, True)
        assert not np.ptp(rig.commands("left")[1], axis=0).any(), "it holds the pose in which it was found"
        assert autohorizon("control", "arm", "ramp", "start", cwd=tmp_path).stdout == "running\n"
        rig.until(lambda: rig.commands("left")[1][-1, 6] < 0.01)
        gripped = len(rig.commands("left")[0])
        rig.do("pause")
        rig.sleep(1.5)
        paused_at = rig.commands("left")[1][-1, 0]
        rig.do("resume")
        rig.until(lambda: abs(rig.commands("left")[1][-1, 0] - paused_at) > 0.05)
        rig.process.send_signal(signal.SIGINT)
        rig.assert_ends(130)
        assert rig.released
        assert rig.commands("left")[1][gripped:, 6].max() < 0.01, "no pause, resumption or parking loosens the grip"
        for side, start in zip(SIDES, START_POSE.reshape(2, 7), strict=True):
            commands = rig.commands(side)[1]
            assert np.abs(commands - start).max(axis=1).min() < 1e-6
            assert np.abs(np.diff(commands[:, :6], axis=0)).max() <= 1.5 * 0.02 + 1e-9
            np.testing.assert_allclose(commands[-1, :6], 0, atol=1e-6)
    bag = recorded(tmp_path)
    states = [status.state for status in bag["/executor/status"]]
    assert states[states.index("paused") :] == ["paused", "running", "stopping", "idle", "moving", "ended"]
    assert bag["/driver/status"][-1].state == "released"


def test_an_emergency_stop_reaches_the_driver_without_the_executor_and_latches(tmp_path):
    with at_the_start_pose(tmp_path) as rig:
        button = rig.operator.node.create_publisher(Bool, "emergency_stop", CONVERSATION)
        diagnostics = rig.collect(DiagnosticArray, "/diagnostics")
        set_off(rig)
        rig.nodes["executor"].suspend()
        button.publish(Bool(data=True))
        rig.until(lambda: "[driver]: emergency_stop" in rig.log)
        rig.nodes["executor"].resume()
        rig.until(lambda: rig.state == "emergency_stop")
        assert_rest_with_grip(rig, "left")
        shown = [s for array in diagnostics for s in array.status if s.name == "/executor: state"][-1]
        assert (shown.level, "was pressed" in shown.message) == (shown.ERROR, True)
        with pytest.raises(InputError, match="still pressed"):
            rig.do("reset")
        button.publish(Bool(data=False))
        rig.sleep(0.5)
        rig.do("reset", "arm", "start")
        rig.sleep(1)
        assert rig.state == "running"
        rig.do("emergency_stop")
        rig.process.send_signal(signal.SIGINT)
        assert_holds_until_released(rig, 130)


@pytest.mark.parametrize("node", ["executor", "observer"])
def test_after_a_nodes_death_the_arms_come_to_rest_and_hold(tmp_path, node):
    with at_the_start_pose(tmp_path) as rig:
        set_off(rig)
        rig.nodes[node].kill()
        assert_holds_until_released(rig, 1)


def test_a_second_ctrl_c_stops_the_parking(tmp_path):
    with at_the_start_pose(tmp_path) as rig:
        set_off(rig)
        rig.process.send_signal(signal.SIGINT)
        rig.until(lambda: rig.cause == "park")
        rig.process.send_signal(signal.SIGINT)
        assert_holds_until_released(rig, 130)


def test_a_dead_bus_stops_the_other_arm_too(tmp_path):
    with at_the_start_pose(tmp_path) as rig:
        set_off(rig)
        (tmp_path / f"{CAN['left']}.dead").touch()
        rig.until(lambda: rig.state == "fault")
        assert "the left arm's bus is dead" in rig.cause
        assert_rest_with_grip(rig, "right")
        rig.operator.do("reset")
        with pytest.raises(InputError, match="bus is dead"):
            rig.operator.do("arm")
        rig.process.send_signal(signal.SIGINT)
        assert_holds_until_released(rig, 130)


def test_a_policy_that_sends_nan_falls_silent_or_restarts_never_moves_the_arms_again_by_itself(tmp_path):
    with at_the_start_pose(tmp_path) as rig:
        announcements = rig.collect(msg.PolicyInfo, topics.POLICY_INFO, LATCHED)
        for mood, cause in [("nan", "not finite"), ("silent", "the policy is late"), ("restart", "policy restarted")]:
            set_off(rig)
            (tmp_path / "mood").write_text(mood)
            rig.until(lambda: rig.state == "fault")
            assert cause in rig.cause or (mood == "restart" and "late" in rig.cause)
            (tmp_path / "mood").write_text("")
            rig.until(lambda mood=mood: len(announcements) == 1 + (mood == "restart"))
            assert_rest_with_grip(rig, "left")
            assert rig.state == "fault"
            rig.do("reset")
        before = rig.commands("left")[1][-1, 0]

        def has_moved():
            return abs(rig.commands("left")[1][-1, 0] - before) > 0.05

        for _ in range(3):  # DDS may introduce the new policy to the other nodes later than to this one
            rig.do("arm", "start")
            rig.until(lambda: has_moved() or rig.state == "fault")
            if has_moved():
                break
            assert "policy restarted" in rig.cause or "the policy is late" in rig.cause
            rig.sleep(1.5)
            rig.do("reset")
        assert has_moved()
        assert np.isfinite(rig.commands("left")[1]).all()


def test_another_publisher_or_executor_is_named_and_nothing_starts(tmp_path):
    with at_the_start_pose(tmp_path) as rig:
        set_off(rig)
        node = rig.operator.node
        rival = node.create_publisher(JointTrajectory, "right_arm_controller/joint_trajectory", 1)
        rig.until(lambda: rig.state == "fault")
        rig.do("reset")
        with pytest.raises(InputError, match=f"{node.get_name()}, publishes on /right_arm_controller"):
            rig.operator.do("arm")
        node.destroy_publisher(rival)
        rig.do("arm")
        parameters = {"station": str(tmp_path / "station.yaml"), "strategy": "rtc", "needs_arming": True}
        with subprocess.Popen([sys.executable, *Process("executor", parameters).arguments]) as second:
            try:
                rig.until(lambda: "waiting: another node, /executor, publishes on" in rig.log)
                with pytest.raises(InputError, match="cannot start"):
                    rig.do("start")
            finally:
                second.terminate()


def test_control_outlasts_a_frozen_recorder_a_full_disk_and_a_console_that_takes_nothing(tmp_path):
    reader, writer = os.pipe()
    with at_the_start_pose(tmp_path, output=writer) as rig:
        diagnostics = rig.collect(DiagnosticArray, "/diagnostics")
        rig.do("arm")
        rig.nodes["recorder"].rlimit(psutil.RLIMIT_FSIZE, (900_000, 900_000))
        rig.do("start")
        rig.until(lambda: any("recording has stopped" in s.message for array in diagnostics for s in array.status))
        rig.nodes["recorder"].suspend()
        with subprocess.Popen(["yes"], stdout=writer) as flood:
            rig.sleep(0.2)
            rig.do("stop", "start")  # each of these is logged
            rig.sleep(3)
            flood.kill()
        times, commands = rig.commands("left")
        assert rig.state == "running"
        assert np.ptp(commands[times > time.time() - 1.5, 0]) > 0.05
    os.close(reader)
    os.close(writer)


def test_a_dry_run_plans_but_commands_nothing(tmp_path):
    with at_the_start_pose(tmp_path, "dry_run:=true") as rig:
        rig.do("arm", "start")
        rig.sleep(4)
        assert rig.state == "running"
        assert not rig.operator.node.count_publishers("left_arm_controller/joint_trajectory")
        rig.process.send_signal(signal.SIGINT)
        rig.until(lambda: "control release" in rig.log)
        assert not np.ptp(rig.commands("left")[1], axis=0).any()
        rig.do("release")
        rig.assert_ends(130)
    assert len({plan.request_id for plan in recorded(tmp_path)["/motion_plan"] if plan.rows}) >= 3


def test_a_replayed_motion_waits_to_be_armed_and_begins_with_a_ramp(tmp_path):
    with launched(tmp_path, "yam", patient(yam_station()), replay=format_1_bag(tmp_path)) as rig:
        rig.until(lambda: (rig.state, rig.cause) == ("disarmed", ""))
        with pytest.raises(InputError, match="disarmed"):
            rig.do("start")
        assert not np.ptp(rig.commands("left")[1], axis=0).any()
        rig.do("arm", "start")
        rig.until(lambda: rig.commands("left")[1][-1, 2] > 1.0)  # beyond the first pose
        times, commands = rig.commands("left")
    ramp = (commands[:, 2] > 0.1) & (commands[:, 2] < 0.7)
    assert np.ptp(commands[ramp, 2]) / np.ptp(times[ramp]) < 0.4
