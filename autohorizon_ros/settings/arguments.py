"""The arguments of the launch file and of `autohorizon run`."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

from autohorizon_ros.control import strategies
from autohorizon_ros.errors import InputError
from autohorizon_ros.schema import Schema
from autohorizon_ros.settings import BUNDLED
from autohorizon_ros.settings.names import NAME
from autohorizon_ros.settings.station import SIMULATED_STATION

MAX_LATENCY_MS = 60_000
MAX_SEED = 999_999_999

# Not resolved: following the link of a virtual environment's python would leave that environment.
UserPath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class Arguments(Schema):
    robot: Literal["sim", "yam", "external"] = Field("sim", description="sim, yam (our driver) or external controllers")
    strategy: str = Field(strategies.DEFAULT, description="NAME or NAME:key=value,... (docs/strategies.md)")
    checkpoint: UserPath | None = Field(None, description="An openpi π0.5 checkpoint; by default a bundled policy")
    policy: UserPath | None = Field(None, description="The policy file; by default policy.yaml in the checkpoint")
    station: UserPath = Field(SIMULATED_STATION, description="The station file; by default the simulator's")
    prompt: str | None = Field(None, max_length=2000, description="The instruction; by default the task's")
    record: bool = Field(True, description="Record a bag")
    out: UserPath = Field(Path("runs"), validate_default=True, description="The folder in which bags are made")
    namespace: str = Field("", pattern=rf"^(/?{NAME}(/{NAME})*)?/?$", description="The namespace of all nodes")
    policy_python: UserPath | None = Field(None, description="The Python that has JAX, for the policy node")
    driver_python: UserPath | None = Field(None, description="The Python that has i2rt, for the YAM driver")
    dry_run: bool = Field(False, description="Observe, infer and plan, but command nothing")
    latency_ms: float = Field(0, ge=0, le=MAX_LATENCY_MS, description="Pad every reply to at least this long")
    task: str | None = Field(None, description="ball_in, ball_out or moving_ball; by default the prompt's, or ball_in")
    episodes: int = Field(0, ge=0, description="End after this many episodes; 0 goes on until Ctrl-C")
    seed: int = Field(0, ge=0, le=MAX_SEED, description="The seed of the first episode")
    viewer: bool = Field(False, description="Show the simulation in a window")

    @classmethod
    def from_words(cls, words: list[str]) -> Self:
        """From a command line's NAME:=VALUE."""
        given = {}
        for word in words:
            name, separator, value = word.partition(":=")
            if not separator or not value:
                raise InputError(f"{word!r} is not of the form NAME:=VALUE")
            given[name] = value
        return cls.parse(given, "arguments")


def bundled_checkpoint(strategy: strategies.Strategy) -> Path:
    return BUNDLED / ("moh" if isinstance(strategy.trust, strategies.Consensus) else "plain")
