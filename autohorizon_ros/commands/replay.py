"""`autohorizon replay`."""

from autohorizon_ros.analysis.replaying import describe_replay
from autohorizon_ros.analysis.run import Run
from autohorizon_ros.commands import Options, Outcome
from autohorizon_ros.graph.supervisor import supervise_advising
from autohorizon_ros.settings.arguments import words_of
from autohorizon_ros.settings.replay import ReplayArguments


def main(options: Options) -> Outcome:
    arguments = ReplayArguments.parse(words_of(options.pop("arguments")) | options, "options")
    if arguments.mode == "infer" and not arguments.policy_python:
        return _infer(arguments)
    graph = describe_replay(arguments)
    status = supervise_advising(graph)
    if status not in (0, 130) or graph.bag is None:
        return Outcome("", {}, status)
    run = Run(graph.bag)
    chunks, successes = sum(e.actions is not None for e in run.exchanges), sum(bool(e.success) for e in run.episodes)
    figures = {"bag": str(graph.bag), "chunks": chunks, "successes": successes}
    return Outcome(f"bag: {graph.bag}; `autohorizon report` shows its {chunks} chunks", figures, status)


def _infer(arguments: ReplayArguments) -> Outcome:
    from autohorizon_ros.analysis.inference import infer_again  # the robot's side does without its libraries

    figures = infer_again(arguments)
    worst = figures["worst"]
    where = (
        f" ({worst['joint']}, row {worst['row']} of the chunk at {worst['time']:.1f} s)" if worst["difference"] else ""
    )
    lines = [
        f"inferred {figures['chunks']} chunks again, with {', '.join(figures['checkpoints'])}",
        f"largest difference: {figures['max_difference']:.3g}{where}; median {figures['median_difference']:.3g}",
        f"other horizons: {figures['horizons_changed']}",
        *(f"note: {note}" for note in figures["notes"]),
    ]
    return Outcome("\n".join(lines), figures)
