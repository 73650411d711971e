"""Does with a bag what `autohorizon replay` does. `--show-args` lists the arguments."""

from launch.launch_description import LaunchDescription

from autohorizon_ros.analysis.replaying import describe_replay
from autohorizon_ros.graph.launching import launch_description
from autohorizon_ros.settings.replay import NAMES, ReplayArguments


def generate_launch_description() -> LaunchDescription:
    return launch_description(ReplayArguments, NAMES, describe_replay)
