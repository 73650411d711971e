"""Opens checkpoints and servers. Neither needs the other's libraries."""

from collections.abc import Sequence
from pathlib import Path

from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.errors import InputError, unknown
from autohorizon_ros.policy.source import Source
from autohorizon_ros.settings.addresses import is_server
from autohorizon_ros.settings.arguments import bundled_checkpoint


def open_source(name: str, file: Path | None, openpi_config: str | None = None, **settings: object) -> Source:
    """`name` is a checkpoint or a URL, and `file` the policy file."""
    if is_server(name):
        from autohorizon_ros.wire.client import connect

        return connect(name, file)
    from autohorizon_ros.model.engine import keep_compiled_programs
    from autohorizon_ros.policy.loading import load

    keep_compiled_programs()
    return load(name, file, openpi_config, **settings)


class Repertoire:
    """The sources that a policy node was launched with. Each is opened once, and warmed up once for each strategy."""

    def __init__(self, names: Sequence[str], file: Path | None, joints: int) -> None:
        """An empty first name stands for the bundled policies. `joints` is 0 if the station is not known."""
        self._names, self._file, self._joints = names, file, joints
        self._open: dict[str, Source] = {}
        self._latencies: dict[tuple[Source, str], float] = {}

    def source(self, name: str, strategy: Strategy) -> Source:
        """An empty name is the first."""
        if name and name not in self._names:
            raise InputError(unknown("checkpoint", name, filter(None, self._names)))
        name = name or self._names[0] or str(bundled_checkpoint(strategy))
        if name not in self._open:
            self._open[name] = open_source(name, self._file)
        return self._open[name]

    def latency(self, source: Source, strategy: Strategy, joint_names: Sequence[str]) -> float:
        """Of a warm call. Refuses what does not fit."""
        described = source.description
        if not (joints := len(joint_names) or self._joints or described.state_width):
            raise InputError(f"{described.name} does not say how many joints it has; give station:=FILE")
        source.require(strategy)
        source.require_joints(joints)
        source.require_order(joint_names)
        source.resolution.require(described.name, "rate", "cameras")
        if (source, strategy.text) not in self._latencies:
            observation = source.synthetic(list(source.resolution.values["cameras"]), joints)
            self._latencies[source, strategy.text] = source.warm_up(strategy, *observation)
        source.require_joints(joints)  # a server may have told only now
        return self._latencies[source, strategy.text]

    def close(self) -> None:
        for source in self._open.values():
            source.close()
