"""Opens a checkpoint or a server. Neither needs the other's libraries."""

from pathlib import Path

from autohorizon_ros.policy.source import Source


def open_source(
    checkpoint: str | None, server: str | None, file: Path | None, openpi_config: str | None = None
) -> Source:
    """`file` is the policy file."""
    if server:
        from autohorizon_ros.wire.client import connect

        return connect(server, file)
    from autohorizon_ros.model.engine import keep_compiled_programs
    from autohorizon_ros.policy.loading import load

    assert checkpoint
    keep_compiled_programs()
    return load(checkpoint, file, openpi_config)
