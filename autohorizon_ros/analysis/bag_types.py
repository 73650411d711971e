"""The message types of our bags. Those that we read of anyone else's are the same in Humble and Jazzy."""

from functools import cache

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from autohorizon_ros.graph.recording import OURS
from autohorizon_ros.settings import PACKAGE


@cache
def message_types() -> Typestore:
    types = get_typestore(Stores.ROS2_JAZZY)
    for file in (PACKAGE / "definitions").glob("*.msg"):
        types.register(get_types_from_msg(file.read_text(), OURS + file.stem))
    return types
