"""Ideal controllers for $RIG/station.yaml, each with its interface. While $RIG/deaf exists, they ignore commands."""

import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from autohorizon_ros.nodes import messages
from autohorizon_ros.nodes.base import COMMANDS, Shell, run
from autohorizon_ros.nodes.messages import type_named
from autohorizon_ros.settings.station import StationSettings
from autohorizon_ros.stamps import seconds_of
from autohorizon_ros.station.follower import Follower

RIG = Path(os.environ["RIG"])


class Controllers(Shell):
    def __init__(self):
        super().__init__()
        station = StationSettings.read(RIG / "station.yaml")
        pose = np.loadtxt(RIG / "pose")
        self._followers = {c: Follower(c.joints, pose[station.columns(c.joints)]) for c in station.controllers}
        self._states = self.create_publisher(JointState, station.joint_states, 10)
        for controller in station.controllers:
            self.create_subscription(
                type_named(controller.type_name), controller.topic, partial(self._obey, controller), COMMANDS
            )
        self.create_timer(0.01, self._report)

    def _obey(self, controller, message):
        if (RIG / "deaf").exists():
            return
        if controller.interface == "trajectory":
            follower, now = self._followers[controller], self.now()
            pose, stamp = follower.sample(now), seconds_of(message.header.stamp)
            follower.accept(now, stamp, message.joint_names, messages.points_of(message), (pose, 0 * pose))
        else:
            target = message.data if controller.interface == "array" else message.points[-1].positions
            self._followers[controller] = Follower(controller.joints, np.array(target))

    def _report(self):
        now = self.now()
        for controller, follower in self._followers.items():  # in another order, and with a joint of someone else's
            names, positions = [*controller.joints, "wheel"][::-1], np.append(follower.sample(now), 7.0)[::-1]
            header = Header(stamp=messages.stamp_of(now))
            self._states.publish(JointState(header=header, name=names, position=messages.packed(positions)))


run(Controllers, sys.argv)
