"""`autohorizon demo`."""

from typing import Any

from autohorizon_ros.commands import Options, Outcome
from autohorizon_ros.errors import InputError
from autohorizon_ros.graph.description import describe
from autohorizon_ros.graph.supervisor import supervise
from autohorizon_ros.settings.arguments import Arguments

EPISODES = 3


def main(options: Options) -> Outcome:
    arguments = Arguments.parse({"episodes": EPISODES, "recorder": "builtin"} | options, "options")
    graph = describe(arguments)
    status = supervise(graph)
    # Imported only now: scipy and rosbags would delay the first motion.
    from autohorizon_ros.analysis.metrics import METRICS, figures_of
    from autohorizon_ros.analysis.run import Run
    from autohorizon_ros.report.page import write_report

    assert graph.bag is not None
    try:
        run = Run(graph.bag)
    except InputError:
        if status:  # a node has said why
            return Outcome("", {}, status)
        raise
    if not (episodes := [episode for episode in run.episodes if episode.success is not None]):
        return Outcome("", {}, status)
    metrics: dict[str, Any] = dict.fromkeys(METRICS) | figures_of(*map(run.tally, episodes))
    report = write_report([graph.bag])["report"]
    successes = sum(bool(episode.success) for episode in episodes)
    lines = [f"{arguments.strategy}: {successes} of {len(episodes)} episodes succeeded"]
    if metrics["hold_fraction"] is not None:
        lines.append(
            f"{metrics['executed_horizon']:.0f} rows run per chunk, {metrics['calls_per_second']:.1f} policy calls a "
            f"second, holding or slowed {metrics['hold_fraction']:.0%} of the time"
        )
    lines += [f"fault in episode {number}: {e.fault}" for number, e in enumerate(episodes, start=1) if e.fault]
    lines += [f"bag: {graph.bag}", f"report: {report}"]
    figures = {"episodes": len(episodes), "successes": successes, **metrics, "bag": str(graph.bag), "report": report}
    return Outcome("\n".join(lines), figures, status)
