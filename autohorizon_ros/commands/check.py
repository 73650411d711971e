"""`autohorizon check`."""

import os
import select
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress

from autohorizon_ros.commands import Options, Outcome
from autohorizon_ros.control import moves
from autohorizon_ros.control.checks import Finding
from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.errors import InputError
from autohorizon_ros.graph.description import describe
from autohorizon_ros.graph.robot import new_path, prompt_of
from autohorizon_ros.graph.supervisor import supervise
from autohorizon_ros.nodes.operator import Operator, RunEnded, operating
from autohorizon_ros.nodes.preflight import Preflight
from autohorizon_ros.settings.arguments import Arguments
from autohorizon_ros.settings.station import StationSettings
from autohorizon_ros.station.can_link import link_problem

QUESTION = f"""
Each joint in turn will move {moves.NUDGE:g} rad and back, from the base outward, and each gripper will close a little.
Watch that the arms go in the order of the station file. Keep a hand on the emergency stop. Move now? [y/N] """


def main(options: Options) -> Outcome:
    arguments, consented = Arguments.from_words(options["arguments"]), options.get("move", False)
    if consented and arguments.dry_run:
        raise InputError("--move cannot move anything in a dry run")
    graph = describe(arguments.model_copy(update={"record": False}), operated=True)
    station = StationSettings.read(arguments.station)
    picture = new_path(arguments.out, "check_", ".png")
    findings: list[Finding] = []
    moved = False

    def passes(news: Iterable[Finding]) -> bool:
        findings.extend(news)
        return not any(finding.remedy for finding in findings)

    def examine(running: Callable[[], bool]) -> None:
        nonlocal moved
        with operating(arguments.namespace, running) as operator, suppress(RunEnded):
            preflight = Preflight(operator, station, Strategy.parse(arguments.strategy), prompt_of(arguments))
            passes(preflight.passive())
            healthy = passes(preflight.round_trips(picture)) and not arguments.dry_run
            if moved := healthy and (consented or _consents(operator, findings)):
                passes(preflight.move())
            return
        passes([Finding("nodes", "the run ended before the check did", "see the message above")])

    status = 0
    if passes(_links(station) if arguments.robot == "yam" else []):
        os.environ.update(graph.environment)
        status = supervise(graph, examine)
    verdict = "All checks passed." if passes([]) else "Some checks failed."
    lines = [
        *_lines(findings),
        verdict if moved else f"{verdict} Nothing was moved: directions and timing are unverified.",
    ]
    figures = {
        "passed": passes([]),
        "moved": moved,
        "picture": str(picture) if picture.exists() else None,
        "checks": [finding._asdict() | {"passed": not finding.remedy} for finding in findings],
    }
    return Outcome("\n".join(lines), figures, status or int(not passes([])))


def _links(station: StationSettings) -> Iterable[Finding]:
    for channel in (arm.can.channel for arm in station.arms.values() if arm.can):
        text, _, remedy = link_problem(channel).partition("; ")
        yield Finding(f"CAN {channel}", text or "it is up, and free of errors", remedy)


def _consents(operator: Operator, findings: list[Finding]) -> bool:
    if not sys.stdin.isatty():
        return False
    print(*_lines(findings), QUESTION, sep="\n", end="", file=sys.stderr, flush=True)
    operator.wait(lambda: select.select([sys.stdin], [], [], 0)[0])
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _lines(findings: list[Finding]) -> Iterable[str]:
    for name, text, remedy in findings:
        yield f"{'FAIL' if remedy else 'ok':4}  {name:22}  {text.removeprefix(f'{name}: ')}"
        if remedy:
            yield f"{'':28}  -> {remedy}"
