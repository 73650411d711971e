"""One module for each subcommand, with a `main` that takes the options given and returns an `Outcome`."""

from typing import Any, NamedTuple

Options = dict[str, Any]


class Outcome(NamedTuple):
    summary: str  # for people
    figures: dict[str, Any]  # for --json
    status: int = 0
