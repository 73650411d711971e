"""The station as URDF, made from the same model of the arm as the simulation and the workspace."""

from collections.abc import Iterable
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import mujoco
import numpy as np

from autohorizon_ros.settings.arms import Arm
from autohorizon_ros.settings.station import StationSettings
from autohorizon_ros.station.workspace import ARM_MODEL, JOINTS

FRAME = "station"


def urdf_of(station: StationSettings) -> str:
    """Its joints have the names and units of `joint_states`."""
    robot, model = Element("robot", name=FRAME), mujoco.MjModel.from_xml_path(str(ARM_MODEL))
    root = SubElement(robot, "link", name=FRAME)
    for box in station.workspace.keep_out.values() if station.workspace else ():
        low, high = np.array([box.min, box.max])
        _visual(root, "box", (low + high) / 2, [0, 0, 0], [0.8, 0.2, 0.2, 0.3], size=_numbers(high - low))
    for name, arm in station.arms.items():
        _add_arm(robot, model, name, arm, station)
    indent(robot)
    return tostring(robot, "unicode", xml_declaration=False)


def _add_arm(robot: Element, model: Any, prefix: str, arm: Arm, station: StationSettings) -> None:
    links = [FRAME, *(f"{prefix}_{model.body(index).name}" for index in range(1, model.nbody))]
    sources = dict(zip(JOINTS, [*arm.joints, arm.joints[-1]], strict=True))
    for index, child in enumerate(links[1:], start=1):
        body, link = model.body(index), SubElement(robot, "link", name=child)
        for geom in np.flatnonzero(model.geom_bodyid == index):
            _add_geom(link, model.geom(geom))
        parent = links[body.parentid[0]]
        if not body.jntnum[0]:
            _joint(robot, f"{child}_mount", "fixed", parent, child, arm.base, arm.yaw)
            continue
        joint = model.joint(body.jntadr[0])
        source, slides = sources[joint.name], joint.type[0] == mujoco.mjtJoint.mjJNT_SLIDE
        mapping = station.joints[source]
        direct = not slides and (mapping.scale, mapping.offset) == (1, 0)
        kind = "prismatic" if slides else "revolute"
        element = _joint(robot, source if direct else f"{child}_joint", kind, parent, child, body.pos)
        SubElement(element, "axis", xyz=_numbers(joint.axis))
        lower, upper = map(str, joint.range)
        SubElement(element, "limit", lower=lower, upper=upper, effort="0", velocity=str(mapping.velocity))
        if not direct:  # it follows a joint without a body, which has the reported unit
            factor = (joint.range[1] if slides else 1.0) / mapping.scale
            SubElement(element, "mimic", joint=source, multiplier=str(factor), offset=str(-mapping.offset * factor))
            if joint.name != JOINTS[-1]:
                SubElement(robot, "link", name=f"{source}_reading")
                _joint(robot, source, "continuous", parent, f"{source}_reading", [0, 0, 0])
    SubElement(robot, "link", name=f"{prefix}_grasp")
    _joint(robot, f"{prefix}_grasp_mount", "fixed", f"{prefix}_hand", f"{prefix}_grasp", model.site("grasp").pos)


def _add_geom(link: Element, geom: Any) -> None:
    if geom.type[0] == mujoco.mjtGeom.mjGEOM_BOX:
        _visual(link, "box", geom.pos, [0, 0, 0], geom.rgba, size=_numbers(2 * geom.size))
        return
    axis, (radius, half, _) = np.empty(3), geom.size
    mujoco.mju_rotVecQuat(axis, np.array([0.0, 0, 1]), geom.quat)
    tilt = [0, np.arccos(axis[2].clip(-1, 1)), np.arctan2(axis[1], axis[0])]
    _visual(link, "cylinder", geom.pos, tilt, geom.rgba, radius=str(radius), length=str(2 * half))
    for side in (-1, 1) if geom.type[0] == mujoco.mjtGeom.mjGEOM_CAPSULE else ():  # URDF has no capsule
        _visual(link, "sphere", geom.pos + side * half * axis, [0, 0, 0], geom.rgba, radius=str(radius))


def _visual(link: Element, shape: str, position: Any, angles: Any, colour: Any, **sizes: str) -> None:
    visual = SubElement(link, "visual")
    SubElement(visual, "origin", xyz=_numbers(position), rpy=_numbers(angles))
    SubElement(SubElement(visual, "geometry"), shape, sizes)
    SubElement(SubElement(visual, "material", name=f"colour {_numbers(colour)}"), "color", rgba=_numbers(colour))


def _joint(robot: Element, name: str, kind: str, parent: str, child: str, position: Any, yaw: float = 0) -> Element:
    joint = SubElement(robot, "joint", name=name, type=kind)
    SubElement(joint, "parent", link=parent)
    SubElement(joint, "child", link=child)
    SubElement(joint, "origin", xyz=_numbers(position), rpy=_numbers([0, 0, yaw]))
    return joint


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{value:.6g}" for value in values)
