"""The `autohorizon` command. It imports nothing heavy until a subcommand runs."""

import argparse
import json
import signal
import sys
from importlib import import_module
from pathlib import Path

from autohorizon_ros.errors import report_errors
from autohorizon_ros.topics import SERVICES

STRATEGY = "NAME or NAME:key=value,... (default autohorizon; docs/strategies.md lists them)"
TASKS = "ball_in (default), ball_out or moving_ball"


def parser() -> argparse.ArgumentParser:
    """Options that are not given stay absent, so that each default stands once, in the command's schema."""
    root = argparse.ArgumentParser("autohorizon", description="Adaptive action horizons for π0.5 policies on ROS 2.")
    commands = root.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, argument_default=argparse.SUPPRESS)
        sub.add_argument("--json", action="store_true", help="print one JSON object, and all else on standard error")
        return sub

    def own_policy(sub: argparse.ArgumentParser) -> None:
        sub.add_argument("--checkpoint", metavar="DIR", help="a folder or Hugging Face name, instead of a bundled one")
        sub.add_argument("--policy", metavar="FILE", help="the policy file")

    def without_ros(sub: argparse.ArgumentParser) -> None:
        sub.add_argument("arguments", nargs="*", default=[], metavar="NAME:=VALUE", help="options, as `run` takes them")
        own_policy(sub)
        sub.add_argument("--openpi-config", metavar="NAME", help="take the transforms from this TrainConfig")

    def set_up(sub: argparse.ArgumentParser) -> None:
        sub.add_argument("--seed", metavar="K", help="the seed of the first episode (default 0)")
        sub.add_argument("--station", metavar="FILE", help="a station file instead of the bundled one")
        own_policy(sub)

    demo = command("demo", "run the simulated station live, record it, and print a summary")
    demo.add_argument("--strategy", metavar="S", help=STRATEGY)
    demo.add_argument("--episodes", metavar="N", help="how many (default 3)")
    demo.add_argument("--task", help=TASKS)
    demo.add_argument("--latency-ms", metavar="L", help="pad every reply to at least this long")
    demo.add_argument("--out", metavar="DIR", help="the folder in which the bag is made (default runs)")
    demo.add_argument("--viewer", action="store_true", help="show the simulation in a window")
    demo.add_argument("--server", metavar="URL", help="ws://HOST:PORT, instead of a checkpoint")
    set_up(demo)

    run = command("run", "start what the launch file starts, without `ros2 launch`")
    run.add_argument("arguments", nargs="*", default=[], metavar="NAME:=VALUE", help="see docs/configuration.md")

    check = command("check", "a preflight: start the nodes, examine them, and offer one small slow move")
    check.add_argument("arguments", nargs="*", default=[], metavar="NAME:=VALUE", help="those of `run`")
    check.add_argument("--move", action="store_true", help="consent to the move, instead of being asked")

    control = command("control", "command a running executor; each action waits for the one before")
    actions = ["status", *SERVICES]
    control.add_argument("actions", nargs="+", choices=actions, metavar="ACTION", help=", ".join(actions))
    control.add_argument("--namespace", metavar="NS", help="the executor's")

    probe = command("probe", "try a checkpoint or a server without a robot")
    without_ros(probe)
    probe.add_argument("--server", metavar="URL", help="ws://HOST:PORT, instead of a checkpoint")
    probe.add_argument("--bag", help="take its first observation instead of a synthetic one")
    probe.add_argument("--prompt", help="instead of that observation's")
    probe.add_argument("--station", metavar="FILE", help="check the policy against it, and take its timing")
    probe.add_argument("--strategy", metavar="S", help="show its chunk, and fail unless it is feasible")

    serve = command("serve", "serve a checkpoint with openpi's websocket protocol")
    without_ros(serve)
    serve.add_argument("--host", help="default 127.0.0.1; beyond loopback, AUTOHORIZON_API_KEY must be set")
    serve.add_argument("--port", help="default 8000; 0 takes a free one")
    serve.add_argument("--prompt", help="for observations that have none")
    serve.add_argument("--dtype", help="bfloat16 or float32, instead of the policy file's")
    serve.add_argument("--mixture", nargs="+", action="extend", metavar="H", help="horizons, instead of the file's")
    serve.add_argument("--settings", help=argparse.SUPPRESS)
    serve.add_argument("--end-with-parent", action="store_true", help=argparse.SUPPRESS)

    replay = command("replay", "infer a bag's chunks again, send its motion, or play its sensors through a policy")
    replay.add_argument("bag", metavar="BAG")
    replay.add_argument("arguments", nargs="*", default=[], metavar="NAME:=VALUE", help="see docs/bags.md")
    replay.add_argument("--mode", help="infer (default), motion or sensors")
    own_policy(replay)
    replay.add_argument("--server", metavar="URL", help="ws://HOST:PORT, instead of a checkpoint")
    replay.add_argument("--selector", metavar="S", help="attention or consensus, with :key=value,...")

    report = command("report", "write one HTML page that explains bags, a trial or an evaluation")
    report.add_argument("paths", nargs="+", metavar="BAG", help="a bag, a folder of bags, or the results of eval")
    report.add_argument("--out", metavar="FILE", help="default: report.html in the one folder given, or else here")
    report.add_argument("--reference", metavar="BAG", help="show where each run leaves this one's path")

    trial = command("trial", "compare strategies or checkpoints blindly, on any robot, with your verdicts")
    trial.add_argument("arguments", nargs="*", default=[], metavar="NAME:=VALUE", help="those of `run`; put them first")
    for name, metavar in (("strategy", "S"), ("checkpoint", "DIR"), ("server", "URL")):
        trial.add_argument(f"--{name}", nargs="+", action="extend", metavar=metavar, help="those to compare")
    trial.add_argument("--episodes", metavar="N", help="of each candidate (default 10)")
    trial.add_argument("--time-limit", metavar="SECONDS", help="of each run (default 60)")
    trial.add_argument("--seed", metavar="K", help="of the order (default: a random one)")
    trial.add_argument("--out", metavar="DIR", help="for the bags; a trial there resumes (default runs/trial)")

    urdf = command("urdf", "print the station's URDF")
    urdf.add_argument("--station", metavar="FILE", help="a station file instead of the simulator's")

    evaluate = command("eval", "compare strategies in virtual time, on the same seeds")
    evaluate.add_argument("--strategy", nargs="+", action="extend", metavar="S", help=STRATEGY)
    evaluate.add_argument("--task", nargs="+", action="extend", help=TASKS)
    evaluate.add_argument("--latency-ms", nargs="+", action="extend", metavar="L", help="of each reply (default 0)")
    evaluate.add_argument("--jitter-ms", metavar="J", help="each reply takes up to this much more or less")
    evaluate.add_argument("--sweep", nargs="+", action="extend", metavar="STEPS", help="add `fixed` at these horizons")
    evaluate.add_argument("--baseline", metavar="S", help="also report paired differences from this strategy")
    evaluate.add_argument("--episodes", metavar="N", help="for each combination (default 30)")
    evaluate.add_argument("--out", metavar="DIR", help="for the results; a run there resumes (default runs/eval)")
    set_up(evaluate)

    bench = command("bench", "time the engine beside stock openpi, on random weights")
    bench.add_argument("--model", help="pi05 (default) or pi0")
    bench.add_argument("--cameras", metavar="N", help="1 to 3 (default 3)")
    bench.add_argument("--rows", metavar="N", help="in a chunk (default 50)")
    bench.add_argument("--tokens", metavar="N", help="in the prompt (default 70)")
    bench.add_argument("--calls", metavar="N", help="of each kind (default: 10 seconds of them, from 3 to 200)")
    bench.add_argument("--size", help="full (default), or tiny to try the benchmark itself")
    bench.add_argument("--quick", action="store_true", help="leave out the float32 reference and the second start")

    train = command("train", "make a bundled policy from scripted demonstrations")
    train.add_argument("--out", type=Path, metavar="DIR", help="a new folder, or a run to resume (default runs/train)")
    train.add_argument("--demonstrations", metavar="N", help="how many episodes to collect")
    train.add_argument("--steps", metavar="N", help="of training")
    train.add_argument("--mixture-steps", metavar="N", help="then go on as a Mixture of Horizons (default 0)")
    train.add_argument("--seed", metavar="K", help="of the first weights, the batches and the noise")
    return root


def main() -> int:
    root = parser()
    given, rest = root.parse_known_args()
    options = vars(given)
    if rest:  # argparse gives up on NAME:=VALUE that follow an option
        if "arguments" not in options or any(word.startswith("-") for word in rest):
            root.error(f"unrecognized arguments: {' '.join(rest)}")
        options["arguments"] = [*options["arguments"], *rest]
    name, as_json = options.pop("command"), options.pop("json", False)

    def run() -> int:
        outcome = import_module(f"autohorizon_ros.commands.{'evaluate' if name == 'eval' else name}").main(options)
        if outcome.summary:
            print(outcome.summary, file=sys.stderr if as_json else sys.stdout)
        if as_json and outcome.figures:
            print(json.dumps(outcome.figures))
        return int(outcome.status)

    try:
        return report_errors(run)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
