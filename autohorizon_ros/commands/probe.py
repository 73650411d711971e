"""`autohorizon probe`."""

from contextlib import closing
from typing import Any

from tabulate import tabulate

from autohorizon_ros.analysis.probing import examine
from autohorizon_ros.commands import Options, Outcome
from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.errors import InputError
from autohorizon_ros.settings.arguments import Arguments, UserPath, bundled_checkpoint, words_of
from autohorizon_ros.wire.sources import open_source


class Probe(Arguments):
    """It takes the launch's arguments, so that one list serves both."""

    bag: UserPath | None = None


def main(options: Options) -> Outcome:
    probe = Probe.parse(words_of(options.pop("arguments")) | options, "options")
    strategy = Strategy.parse(probe.strategy)
    name = probe.source or str(bundled_checkpoint(strategy))
    if probe.policy_python:
        raise InputError(f"probe runs the policy itself; to use {probe.policy_python}, see docs/checkpoints.md")
    with closing(open_source(name, probe.policy, probe.openpi_config)) as source:
        figures = examine(source, probe, probe.bag)
    wanted = "strategy" in probe.model_fields_set and not figures["strategies"][strategy.text]["feasible"]
    return Outcome(_summary(figures), figures, int(wanted))


def _summary(figures: dict[str, Any]) -> str:
    settings = [(key, _short(entry["value"]), entry["source"]) for key, entry in figures["settings"].items()]
    horizon = ", ".join(f"{key} {value}" for key, value in (figures["horizon"] or {}).items() if key != "settings")
    strategies = [
        (name, "yes" if entry["feasible"] else "no", entry["latency_ms"], entry["delay_steps"], entry["reason"])
        for name, entry in figures["strategies"].items()
    ]
    return "\n\n".join(
        [
            f"{figures['kind']}: {figures['name']}" + (f", on {figures['device']}" if figures["device"] else ""),
            tabulate(settings, ["setting", "value", "from"], disable_numparse=True),
            f"observation: {figures['observation']}\n"
            f"chunk: {figures['shape'][0]} x {figures['shape'][1]}, {'finite' if figures['finite'] else 'NOT FINITE'}\n"
            f"horizon: {horizon or 'this policy gives none'}\n"
            f"latency: {figures['first_latency_ms']:.0f} ms at first, then {figures['latency_ms']:.1f} ms",
            tabulate(strategies, ["strategy", "feasible", "ms", "delay in steps", ""], floatfmt=".1f"),
        ]
    )


def _short(value: object) -> str:
    if isinstance(value, list) and value and all(isinstance(entry, bool) for entry in value):
        return "".join("R" if entry else "a" for entry in value) + " (Relative, absolute)"
    return ", ".join(f"{key}: {name}" for key, name in value.items()) if isinstance(value, dict) else str(value)
