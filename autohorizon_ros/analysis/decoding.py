"""From our messages, whether they come from rclpy or from a bag, to the values of the control code."""

from typing import Any

import numpy as np

from autohorizon_ros.control.exchange import Request
from autohorizon_ros.control.plan import Plan
from autohorizon_ros.errors import InputError
from autohorizon_ros.stamps import seconds_of


def request_of(message: Any) -> Request:
    state, previous = np.array(message.state), np.array(message.previous)
    if not len(state) or len(previous) % len(state):
        raise InputError(f"the request has {len(state)} joints, and {len(previous)} values in its previous rows")
    rows = previous.reshape(-1, len(state))
    return Request(message.id, seconds_of(message.not_before), message.prompt, state, rows, message.delay)


def plan_of(message: Any) -> Plan:
    return Plan(
        message.request_id,
        seconds_of(message.start),
        message.period,
        message.row_rate,
        np.array(message.rows).reshape(-1, len(message.joint_names)),
        message.selected,
        message.overridden,
        np.array(message.clock),
        np.array(message.deviation),
    )
