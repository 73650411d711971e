"""The executor's states."""

from enum import StrEnum


class State(StrEnum):
    DISARMED = "disarmed"
    IDLE = "idle"
    MOVING = "moving"  # slowly and without the policy: to the start pose, to park, or for the preflight
    RUNNING = "running"
    HOLDING = "holding"  # for a camera; the run goes on once it is back
    PAUSED = "paused"
    STOPPING = "stopping"
    FAULT = "fault"
    EMERGENCY_STOP = "emergency_stop"
    ENDED = "ended"  # on request and without a fault; parked, if it was armed


WAITING = "waiting"  # is shown for an idle executor that cannot start
PREPARING = "the policy is getting ready for"  # begins a cause that will pass

IN_A_RUN = frozenset({State.RUNNING, State.HOLDING})
UNDER_WAY = IN_A_RUN | {State.PAUSED}
COMMANDING = IN_A_RUN | {State.MOVING}
LATCHED = frozenset({State.FAULT, State.EMERGENCY_STOP})  # only a reset leaves these
