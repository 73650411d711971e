"""Bags for tests and benchmarks, made by changing a recorded one."""

import tarfile

from references import DATA
from rosbags.rosbag2 import StoragePlugin, Writer

from autohorizon_ros.analysis.bag_reader import Bag
from autohorizon_ros.analysis.bag_types import message_types


def format_1_bag(folder):
    """One successful episode of autohorizon_rtc, as the first release recorded it."""
    with tarfile.open(DATA / "format_1_bag.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "bag"


def messages_of(path):
    bag = Bag(path)
    return ((entry.topic, entry.time, bag.decode(entry)) for entry in bag.entries(bag.types))


def write(path, messages, storage=StoragePlugin.MCAP, version=9):
    """`messages` are (topic, seconds, message of rosbags)."""
    connections, types = {}, message_types()
    with Writer(path, version=version, storage_plugin=storage) as writer:
        for topic, seconds, message in messages:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=types)
            writer.write(connections[topic], round(seconds * 1e9), types.serialize_cdr(message, message.__msgtype__))
    return path


def changed(source, target, change):
    """`change(topic, message)` edits a message in place, or returns False to drop it."""
    return write(target, (item for item in messages_of(source) if change(item[0], item[2]) is not False))
