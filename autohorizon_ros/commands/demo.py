"""`autohorizon demo`."""

from autohorizon_ros.commands import Options, Outcome
from autohorizon_ros.graph.description import describe
from autohorizon_ros.graph.supervisor import supervise
from autohorizon_ros.settings.arguments import Arguments

EPISODES = 3


def main(options: Options) -> Outcome:
    arguments = Arguments.parse({"episodes": EPISODES} | options, "options")
    graph = describe(arguments)
    status = supervise(graph)
    # Imported only now: scipy and rosbags would delay the first motion.
    from autohorizon_ros.analysis.bag_reader import read_episodes
    from autohorizon_ros.analysis.metrics import METRICS, estimate

    assert graph.bag is not None
    episodes = read_episodes(graph.bag) if (graph.bag / "metadata.yaml").exists() else []
    if not episodes:
        return Outcome("", {}, status)
    metrics = {name: estimate(name, episodes)[0] for name in METRICS}
    successes = sum(episode.success for episode in episodes)
    lines = [f"{arguments.strategy}: {successes} of {len(episodes)} episodes succeeded"]
    if metrics["hold_fraction"] is not None:
        lines.append(
            f"{metrics['executed_horizon']:.0f} rows run per chunk, {metrics['calls_per_second']:.1f} policy calls a "
            f"second, holding or slowed {metrics['hold_fraction']:.0%} of the time"
        )
    lines += [f"fault in episode {number}: {e.fault}" for number, e in enumerate(episodes, start=1) if e.fault]
    lines.append(f"bag: {graph.bag}")
    figures = {"episodes": len(episodes), "successes": successes, **metrics, "bag": str(graph.bag)}
    return Outcome("\n".join(lines), figures, status)
