"""What a trial compares, in which order, and how far it has come."""

import itertools
import json
import secrets
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from autohorizon_ros.analysis.bag_reader import Bag, EmptyBag, bags_in
from autohorizon_ros.checkpoints.documents import read_document
from autohorizon_ros.checkpoints.location import fingerprint, locate
from autohorizon_ros.errors import InputError
from autohorizon_ros.schema import Schema
from autohorizon_ros.settings.addresses import HUB
from autohorizon_ros.settings.arguments import MAX_SEED, Arguments, CheckpointName, ServerUrl, UserPath, words_of

FILE_NAME = "trial.json"
MOST_ROUNDS = 1000
DECISIVE = {"robot", "prompt", "task", "latency_ms", "dry_run", "openpi_config"}  # must not change between sittings


class Options(Schema):
    arguments: list[str] = []
    strategy: tuple[str, ...] = ()
    checkpoint: tuple[CheckpointName, ...] = ()
    server: tuple[ServerUrl, ...] = ()
    episodes: Annotated[int, Field(ge=1, le=MOST_ROUNDS)] = 10  # of each candidate
    time_limit: Annotated[float, Field(gt=0, le=3600)] = 60.0
    seed: Annotated[int, Field(ge=0, le=MAX_SEED - MOST_ROUNDS)] | None = None
    out: UserPath = Field(Path("runs/trial"), validate_default=True)


class Slot(NamedTuple):
    number: int
    round: int
    candidate: str


class Design:
    def __init__(self, options: Options) -> None:
        self.options, self.folder = options, options.out
        given = words_of(options.arguments)
        for name in sorted(given.keys() & {"out", "record", "episodes", "seed", "referee", "part"}):
            raise InputError(f"a trial sets {name} itself; see its own options")
        if (options.strategy and "strategy" in given) or (
            (options.checkpoint or options.server) and given.keys() & {"checkpoint", "server"}
        ):
            raise InputError("give what is compared as options, and only what all share as NAME:=VALUE")
        sources = [{"checkpoint": name} for name in options.checkpoint] + [{"server": url} for url in options.server]
        # Our own recorder's bags are read back to resume, even if it was killed.
        common = {"recorder": "builtin"} | given | {"out": self.folder}
        self.candidates: dict[str, Arguments] = {}
        for source, strategy in itertools.product(sources or [{}], [{"strategy": s} for s in options.strategy] or [{}]):
            arguments = Arguments.parse(common | source | strategy, "arguments")
            self.candidates[arguments.strategy + (f" on {arguments.source}" if len(sources) > 1 else "")] = arguments
        if len(self.candidates) < 2:
            raise InputError(
                "a trial needs two candidates or more: give --strategy A B, --checkpoint A B or --server A B"
            )
        self._file = self.folder / FILE_NAME
        self._earlier = read_document(self._file, dict[str, Any]) if self._file.exists() else {}
        # By default not even the operator can know the order.
        self.seed: int = self._earlier.get("seed", secrets.randbelow(10**8)) if options.seed is None else options.seed

    @property
    def slots(self) -> list[Slot]:
        """Each round has every candidate once, so that a drift of the scene or the robot meets them all alike."""
        rng, names = np.random.default_rng(self.seed), sorted(self.candidates)
        order = [
            (round_, names[index]) for round_ in range(self.options.episodes) for index in rng.permutation(len(names))
        ]
        return [Slot(number, *entry) for number, entry in enumerate(order)]

    def commit(self) -> None:
        """Write the design down, or refuse to go on with another. More episodes may be added."""
        design = {
            "candidates": {name: _identity(arguments) for name, arguments in sorted(self.candidates.items())},
            "seed": self.seed,
            "time_limit": self.options.time_limit,
            **next(iter(self.candidates.values())).model_dump(include=DECISIVE),
        }
        for key in (key for key in design if self._earlier and self._earlier.get(key) != design[key]):
            raise InputError(
                f"{self.folder} has a trial with {key} {self._earlier.get(key)}, not {design[key]}; use another --out"
            )
        if not self._earlier:
            if self.folder.is_dir() and bags_in(self.folder):
                raise InputError(f"{self.folder} has bags, but no {FILE_NAME}; choose another --out")
            self.folder.mkdir(parents=True, exist_ok=True)
            self._file.write_text(json.dumps(design, indent=1) + "\n")

    def remaining(self) -> list[Slot]:
        """The bags are the only record of the verdicts."""
        judged = set()
        for path in bags_in(self.folder):
            try:
                judged |= {v.slot for v in Bag(path).messages("TrialVerdict") if v.verdict != "discard"}
            except EmptyBag:
                continue
        return [slot for slot in self.slots if slot.number not in judged]


def _identity(arguments: Arguments) -> str:
    local = arguments.checkpoint and not arguments.checkpoint.startswith(HUB)
    return fingerprint(locate(arguments.source)) if local else arguments.source
