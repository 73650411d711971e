"""`autohorizon control`."""

from contextlib import suppress

from autohorizon_ros.commands import Options, Outcome
from autohorizon_ros.errors import InputError
from autohorizon_ros.nodes.operator import PATIENCE, operating
from autohorizon_ros.settings.arguments import Arguments


def main(options: Options) -> Outcome:
    actions = options.pop("actions")
    with operating(Arguments.parse(options, "options").namespace) as operator:
        try:
            for action in actions:
                if action != "status":
                    operator.do(action)
        except KeyboardInterrupt:  # whoever interrupts a ramp wants it to end
            with suppress(InputError):
                operator.do("stop")
            raise
        if actions[-1] == "release":
            return Outcome("released", {"state": "released", "cause": ""})
        if not operator.wait(lambda: operator.status.state, PATIENCE):
            raise InputError("no executor reports its status; is it running, and in this namespace and ROS domain?")
        operator.wait(lambda: False, 0.1)  # for the status that follows the last action
        state, cause = operator.status.state, operator.status.cause
    return Outcome(f"{state}: {cause}" if cause else state, {"state": state, "cause": cause})
