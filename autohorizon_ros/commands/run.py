"""`autohorizon run`."""

import sys

from autohorizon_ros.commands import Options, Outcome
from autohorizon_ros.errors import InputError
from autohorizon_ros.graph import describe
from autohorizon_ros.settings.arguments import Arguments
from autohorizon_ros.supervisor import supervise


def main(options: Options) -> Outcome:
    given = {}
    for argument in options["arguments"]:
        name, separator, value = argument.partition(":=")
        if not separator or not value:
            raise InputError(f"{argument!r} is not of the form NAME:=VALUE")
        given[name] = value
    graph = describe(Arguments.parse(given, "arguments"))
    print(graph.how_to_join, file=sys.stderr)
    status = supervise(graph)
    return Outcome("", {"bag": graph.bag and str(graph.bag)}, status)
