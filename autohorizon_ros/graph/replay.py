"""The graphs that play a bag."""

from autohorizon_ros.errors import InputError
from autohorizon_ros.graph import fit, robot
from autohorizon_ros.graph.description import Graph, completed
from autohorizon_ros.graph.policy import policy_processes
from autohorizon_ros.graph.process import Process, python_at
from autohorizon_ros.settings.replay import ReplayArguments
from autohorizon_ros.settings.station import StationSettings
from autohorizon_ros.topics import control_command

PLAYBACK_STRATEGY = "rtc"  # it asks ahead, and says how many rows have run


def describe_inference(arguments: ReplayArguments) -> Graph:
    """No node is needed, but a launch may have JAX in another environment."""
    given = arguments.model_dump(include={"checkpoint", "server", "policy", "selector"}, exclude_none=True)
    command = ["-P", "-m", "autohorizon_ros", "replay", str(arguments.bag), *(f"{k}:={v}" for k, v in given.items())]
    python = python_at(arguments.policy_python, "policy_python")
    return Graph([Process("replay", {}, program=python, own=command, is_node=False)], {})


def describe_sensors(arguments: ReplayArguments) -> Graph:
    """There is no executor, and the graph is isolated, so nothing can command a robot."""
    if arguments.source and not arguments.prompt:
        raise InputError("mode:=sensors needs the prompt:= for your policy")
    # rosbag2 would not listen before the clock runs, which waits for the recorder; and its queues hold no burst.
    arguments = arguments.model_copy(update={"use_sim_time": True, "recorder": "builtin"})
    station = StationSettings.read(arguments.station)
    own = {"prompt": robot.prompt_of(arguments), "arguments": arguments.model_dump_json()}
    player = robot.node("sensor_player", arguments, "bag", "topics", "every", "strategy", "record", **own)
    return completed(
        [*policy_processes(arguments, station), robot.node("observer", arguments), player], arguments, station
    )


def describe_motion(arguments: ReplayArguments, task: str, seed: int) -> Graph:
    """The recorded motion takes the policy's place. The simulator lays out this `task` and `seed`."""
    station = fit.fitting_station(arguments)
    scene = {"task": arguments.task or task or None, "seed": seed, "episodes": 1} if arguments.robot == "sim" else {}
    arguments = arguments.model_copy(update=scene | {"strategy": PLAYBACK_STRATEGY, "prompt": "(a replayed motion)"})
    processes = [
        robot.node("motion_player", arguments, "bag", "episode"),
        robot.executor_process(arguments, station, operated=False, cameras=False),
        *robot.arm_processes(arguments, until_stopped=True),
    ]
    graph = completed(processes, arguments, station)
    control = control_command(arguments.namespace)
    advice = f"The executor starts disarmed. To ramp to the first pose and play: {control} arm start"
    return Graph(graph.processes, graph.environment, graph.bag, graph.advice if arguments.robot == "sim" else advice)
