"""The published rules that say how many rows of a chunk to trust, and how firmly to hold on to the old ones."""

from autohorizon_ros.horizon.cross_horizon import consensus
from autohorizon_ros.horizon.masks import prefix_weights
from autohorizon_ros.horizon.pointer import soft_pointer
from autohorizon_ros.horizon.selection import Horizon

__all__ = ["Horizon", "consensus", "prefix_weights", "soft_pointer"]
