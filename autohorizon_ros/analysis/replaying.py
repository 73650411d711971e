"""Which processes replay a bag. The bag is checked before any starts."""

from autohorizon_ros.analysis.bag_reader import Bag
from autohorizon_ros.analysis.run import Run
from autohorizon_ros.graph import replay
from autohorizon_ros.graph.description import Graph
from autohorizon_ros.settings.replay import ReplayArguments
from autohorizon_ros.settings.station import StationSettings


def describe_replay(arguments: ReplayArguments) -> Graph:
    if arguments.mode == "motion":
        run = Run(arguments.bag)
        episode = run.episode(arguments.episode)
        graph = replay.describe_motion(arguments, episode.task, episode.seed)
        run.motion(arguments.episode, list(StationSettings.read(arguments.station).joints))
        return graph
    Bag(arguments.bag)
    return replay.describe_sensors(arguments) if arguments.mode == "sensors" else replay.describe_inference(arguments)
