"""Starts all but the policy, which is launched apart. `--show-args` lists the arguments."""

from launch.launch_description import LaunchDescription

from autohorizon_ros.graph.launching import launch_part


def generate_launch_description() -> LaunchDescription:
    return launch_part("robot")
