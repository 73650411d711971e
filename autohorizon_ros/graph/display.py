"""The processes that give people something to watch. The run goes on without them."""

from autohorizon_ros.errors import InputError
from autohorizon_ros.graph.process import Process, program_of
from autohorizon_ros.graph.robot import node
from autohorizon_ros.settings import CONFIG
from autohorizon_ros.settings.arguments import Arguments
from autohorizon_ros.settings.station import StationSettings

OWN_FRAMES = {"/tf": "tf", "/tf_static": "tf_static"}  # or two stations' links would have the same names


def display_processes(arguments: Arguments, station: StationSettings) -> list[Process]:
    if not (arguments.display or arguments.rviz):
        return []
    if not station.arms:
        raise InputError(f"{arguments.station} needs `arms`, which say where they stand, for anything to be displayed")
    processes = [node("display", arguments)]
    if arguments.rviz:
        from autohorizon_ros.station.urdf import urdf_of  # only this needs MuJoCo

        clock, namespace = {"use_sim_time": arguments.use_sim_time}, arguments.namespace
        publisher, rviz = (program_of(name, name, "rviz:=true") for name in ("robot_state_publisher", "rviz2"))
        model, joints = clock | {"robot_description": urdf_of(station)}, {"joint_states": station.joint_states}
        layout = ["-d", str(CONFIG / "autohorizon.rviz")]
        processes += [
            Process("robot_state_publisher", model, namespace, publisher, own=[], remappings=OWN_FRAMES | joints),
            Process("rviz2", clock, namespace, rviz, own=layout, remappings=OWN_FRAMES),
        ]
    return [process.changed(essential=False) for process in processes]
