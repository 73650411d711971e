"""`autohorizon run`."""

from autohorizon_ros.commands import Options, Outcome
from autohorizon_ros.graph.description import describe
from autohorizon_ros.graph.supervisor import supervise_advising
from autohorizon_ros.settings.arguments import Arguments


def main(options: Options) -> Outcome:
    graph = describe(Arguments.from_words(options["arguments"]))
    status = supervise_advising(graph)
    return Outcome("", {"bag": graph.bag and str(graph.bag)}, status)
