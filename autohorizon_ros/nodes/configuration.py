"""Tells the bag how a run was set up."""

import json

from std_msgs.msg import String

from autohorizon_ros import topics
from autohorizon_ros.graph.recording import Configuration, recorded_topics
from autohorizon_ros.nodes.base import LATCHED, Shell
from autohorizon_ros.settings.station import StationSettings


def publish_configuration(node: Shell, station: StationSettings) -> None:
    arguments = json.loads(node.setting("arguments", str, "The launch's arguments as JSON, for the bag") or "{}")
    names = {topic: node.resolve_topic_name(topic) for topic in recorded_topics(station, cameras=True)}
    text = Configuration(arguments=arguments, station=station, topics=names).model_dump_json()
    node.create_publisher(String, topics.CONFIGURATION, LATCHED).publish(String(data=text))
