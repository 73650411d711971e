"""The arguments of the launch file and of `autohorizon run`."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from autohorizon_ros.control import strategies
from autohorizon_ros.errors import InputError
from autohorizon_ros.schema import Schema
from autohorizon_ros.settings import BUNDLED, KEY_VARIABLE
from autohorizon_ros.settings.addresses import address
from autohorizon_ros.settings.names import NAME
from autohorizon_ros.settings.station import SIMULATED_STATION

MAX_LATENCY_MS = 60_000
MAX_SEED = 999_999_999

# Not resolved: following the link of a virtual environment's python would leave that environment.
UserPath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
CheckpointName = Annotated[str, BeforeValidator(address)]


def _server_url(url: str) -> str:
    """The message does not repeat it, since it might hold a password."""
    if not re.fullmatch(r"wss?://([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/[\w./-]*)?", url) or (urlsplit(url).port == 0):
        raise ValueError(f"must be ws://HOST:PORT or wss://HOST:PORT; a key goes in {KEY_VARIABLE}")
    return url


class Arguments(Schema):
    robot: Literal["sim", "yam", "external"] = Field("sim", description="sim, yam (our driver) or external controllers")
    strategy: str = Field(strategies.DEFAULT, description="NAME or NAME:key=value,... (docs/strategies.md)")
    checkpoint: CheckpointName | None = Field(
        None, description="A folder or Hugging Face name; by default a bundled one"
    )
    server: Annotated[str, AfterValidator(_server_url)] | None = Field(None, description="ws://HOST:PORT, instead")
    openpi_config: str | None = Field(None, description="The checkpoint's TrainConfig, in the openpi of policy_python")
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

    @model_validator(mode="after")
    def _one_policy(self) -> Self:
        if self.server and (self.checkpoint or self.openpi_config):
            raise ValueError("give server, or checkpoint with or without openpi_config, but not both")
        if self.openpi_config and not self.checkpoint:
            raise ValueError("openpi_config needs the checkpoint that was trained with it")
        return self

    @classmethod
    def from_words(cls, words: list[str]) -> Self:
        return cls.parse(words_of(words), "arguments")


def words_of(words: list[str]) -> dict[str, str]:
    """From a command line's NAME:=VALUE."""
    given = {}
    for word in words:
        name, separator, value = word.partition(":=")
        if not separator or not value:
            raise InputError(f"{word!r} is not of the form NAME:=VALUE")
        given[name] = value
    return given


def bundled_checkpoint(strategy: strategies.Strategy) -> Path:
    return BUNDLED / ("moh" if isinstance(strategy.trust, strategies.Consensus) else "plain")
