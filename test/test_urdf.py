"""The URDF, read by MuJoCo's own importer."""

from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
from bench import STATION, station_of
from rig import external_station

from autohorizon_ros.station.kinematics import Kinematics
from autohorizon_ros.station.urdf import urdf_of

TURNED = (
    external_station()
    .replace("yaw: 0", "yaw: 0.7")
    .replace("max_excursion: 0.2}", "max_excursion: 0.2, scale: -2, offset: 0.3}", 2)
)


@pytest.mark.parametrize("station", [STATION, station_of(TURNED)], ids=["simulated", "turned, in other units"])
def test_reported_joint_states_put_the_gripper_where_the_markers_do(station):
    text, limits = urdf_of(station), station.limits
    settings = '<mujoco><compiler boundmass="1" boundinertia="1" fusestatic="false" discardvisual="false"/></mujoco>'
    model = mujoco.MjModel.from_xml_string(text.replace("</robot>", f"{settings}</robot>"))
    data, pose = mujoco.MjData(model), np.random.default_rng(0).uniform(limits.lower, limits.upper)
    for (name, joint), position in zip(station.joints.items(), pose, strict=True):
        data.joint(name).qpos = joint.offset + joint.scale * position
    for joint in ElementTree.fromstring(text).iterfind("joint[mimic]"):  # as robot_state_publisher does
        rule = joint.find("mimic").attrib
        data.joint(joint.get("name")).qpos = data.joint(rule["joint"]).qpos * float(rule["multiplier"]) + float(
            rule["offset"]
        )
    mujoco.mj_kinematics(model, data)
    for name, arm in station.arms.items():
        own = pose[station.columns(arm.joints)]
        np.testing.assert_allclose(
            data.body(f"{name}_grasp").xpos, Kinematics().grasp_points(arm, own[None])[0], atol=1e-5
        )
        opening = np.linalg.norm(data.body(f"{name}_finger_a").xpos - data.body(f"{name}_finger_b").xpos)
        assert opening == pytest.approx(2 * 0.047 * own[6])
