"""`autohorizon run`."""

import sys

from autohorizon_ros.commands import Options, Outcome
from autohorizon_ros.graph.description import describe
from autohorizon_ros.graph.supervisor import supervise
from autohorizon_ros.settings.arguments import Arguments


def main(options: Options) -> Outcome:
    graph = describe(Arguments.from_words(options["arguments"]))
    print(graph.advice, file=sys.stderr)
    status = supervise(graph)
    return Outcome("", {"bag": graph.bag and str(graph.bag)}, status)
