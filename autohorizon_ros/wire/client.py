"""Connects to a policy server of whichever kind it is."""

from pathlib import Path

from autohorizon_ros.settings.resolution import Resolution
from autohorizon_ros.wire.connection import Connection
from autohorizon_ros.wire.frames import EXTENSION
from autohorizon_ros.wire.remote import Openpi, Ours, Remote
from autohorizon_ros.wire.xpolicylab import XPolicyLab

GREETING_SECONDS = 2.0  # openpi's server and ours speak first, and XPolicyLab's does not


def connect(url: str, file: Path | None) -> Remote:
    """`file` is the policy file."""
    resolution, connection = Resolution.of(file), Connection(url)
    try:
        metadata = connection.greeting(GREETING_SECONDS)
        if metadata is None:
            return XPolicyLab(connection, resolution)
        if EXTENSION in metadata:
            return Ours(connection, resolution, metadata[EXTENSION])
        return Openpi(connection, resolution)
    except BaseException:
        connection.close()
        raise
