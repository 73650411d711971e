"""Refuses files and arguments that do not fit each other or the robot, before any process starts."""

from collections.abc import Collection, Iterable
from pathlib import Path

from autohorizon_ros.checkpoints.location import knows_only_the_simulation
from autohorizon_ros.errors import InputError, unknown
from autohorizon_ros.settings.arguments import Arguments
from autohorizon_ros.settings.policy import PolicySettings
from autohorizon_ros.settings.station import StationSettings
from autohorizon_ros.station.layout import CAMERAS, JOINTS

SIMULATION_POLICY = "is a bundled policy or made like one: it knows only the simulation"
SIMULATION_ONLY = {"task", "episodes", "seed", "viewer", "referee", "isolate", "resolution"}
POLICY = "checkpoint:= or server"


def fitting_station(arguments: Arguments, *needed: str) -> StationSettings:
    """A real robot also `needed` those of "prompt" and POLICY."""
    if arguments.robot != "sim":
        _require_real_arguments(arguments, needed)
    station = StationSettings.read(arguments.station)
    if arguments.robot != "sim":
        _require_real_station(station, arguments)
    else:
        require_simulated_station(station)
        if not arguments.isolated:
            _require_harmless_simulation(station, arguments)
    return station


def require_policy_fit(station: StationSettings, policy: PolicySettings) -> None:
    """As far as the settings are known."""
    if policy.relative:
        station.limits.require_joints(len(policy.relative))
    _require_known("station camera", (policy.cameras or {}).values(), station.cameras)


def require_real_policy(folder: Path) -> None:
    if knows_only_the_simulation(folder):
        raise InputError(f"{folder} {SIMULATION_POLICY}")


def require_simulated_station(station: StationSettings) -> None:
    _require_known("simulated joint", station.joints, JOINTS)
    _require_known("simulated camera", station.cameras, CAMERAS)
    _require_our_controllers(station)
    for name, camera in station.cameras.items():
        if camera.compressed or camera.crop or camera.rotate or camera.flip != "none":
            raise InputError(f"camera {name}: the simulator's pictures are not compressed, cropped, rotated or flipped")


def _require_harmless_simulation(station: StationSettings, arguments: Arguments) -> None:
    """Among other nodes, it must not reach a real arm's topics or set their clocks."""
    names = [station.joint_states, *(controller.topic for controller in station.controllers)]
    if not arguments.namespace.strip("/") or any(name.startswith("/") for name in names):
        raise InputError("a simulation that is not isolated needs a namespace:= of its own, and relative topics")
    if arguments.use_sim_time:
        raise InputError("a simulation that is not isolated may not publish /clock; leave out use_sim_time")


def _require_real_arguments(arguments: Arguments, needed: Iterable[str]) -> None:
    """Nothing that moves a real arm has a default."""
    given = {"station": arguments.has_own_station, POLICY: arguments.source, "prompt": (arguments.prompt or "").strip()}
    if missing := [f"{name}:=" for name, value in given.items() if name in ("station", *needed) and not value]:
        raise InputError(f"robot:={arguments.robot} needs {' and '.join(missing)} of your own; see docs/hardware.md")
    for name in sorted(arguments.changed & SIMULATION_ONLY):
        raise InputError(f"{name} is for the simulator, and has no effect with robot:={arguments.robot}")
    if arguments.robot == "yam" and arguments.use_sim_time:
        raise InputError("robot:=yam runs in real time; leave out use_sim_time")


def _require_real_station(station: StationSettings, arguments: Arguments) -> None:
    missing = [key for key in ("workspace", "speed_scale") if key not in station.model_fields_set]
    missing += [] if station.arms else ["arms"]
    if arguments.robot == "yam":
        _require_our_controllers(station)
        missing += [f"arms.{name}.can" for name, arm in station.arms.items() if arm.can is None]
    else:
        unstated = [c.topic for c in station.controllers if "interface" not in c.model_fields_set]
        missing += [f"the interface of controller {topic}" for topic in unstated]
    if missing:
        raise InputError(
            f"{arguments.station}: robot:={arguments.robot} needs {', '.join(missing)}; "
            f"start from config/{arguments.robot}.example.yaml"
        )


def _require_our_controllers(station: StationSettings) -> None:
    for controller in station.controllers:
        if controller.interface != "trajectory":
            raise InputError(
                f"controller {controller.topic}: only robot:=external takes an interface other than trajectory"
            )
    for name, joint in station.joints.items():
        if (joint.scale, joint.offset) != (1, 0):
            raise InputError(f"joint {name}: only robot:=external takes a scale or an offset")


def _require_known(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(unknown(kind, name, known))
