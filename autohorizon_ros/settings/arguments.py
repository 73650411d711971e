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


ServerUrl = Annotated[str, AfterValidator(_server_url)]


class Arguments(Schema):
    part: Literal["all", "policy", "robot", "cameras"] = Field("all", description="Which launch file's nodes to start")
    robot: Literal["sim", "yam", "external"] = Field("sim", description="sim, yam (our driver) or external controllers")
    strategy: str = Field(strategies.DEFAULT, description="NAME or NAME:key=value,... (docs/strategies.md)")
    checkpoint: CheckpointName | None = Field(
        None, description="A folder or Hugging Face name; by default a bundled one"
    )
    server: ServerUrl | None = Field(None, description="ws://HOST:PORT, instead")
    openpi_config: str | None = Field(None, description="The checkpoint's TrainConfig, in the openpi of policy_python")
    policy: UserPath | None = Field(None, description="The policy file; by default policy.yaml in the checkpoint")
    station: UserPath = Field(SIMULATED_STATION, description="The station file; by default the simulator's")
    prompt: str | None = Field(None, max_length=2000, description="The instruction; by default the task's")
    record: bool = Field(True, description="Record a bag")
    recorder: Literal["auto", "rosbag2", "builtin"] = Field("auto", description="auto is rosbag2 if it is installed")
    record_cameras: bool = Field(
        False, description="Record the whole camera streams, not only the frames that were used"
    )
    out: UserPath = Field(Path("runs"), validate_default=True, description="The folder in which bags are made")
    namespace: str = Field("", pattern=rf"^(/?{NAME}(/{NAME})*)?/?$", description="The namespace of all nodes")
    policy_python: UserPath | None = Field(None, description="The Python that has JAX, for the policy node")
    driver_python: UserPath | None = Field(None, description="The Python that has i2rt, for the YAM driver")
    start_cameras: bool = Field(True, description="Start the camera drivers that the station file names")
    use_sim_time: bool = Field(False, description="Take the time from /clock, which our simulator then publishes")
    display: bool = Field(False, description="Publish the URDF, the planned paths and the attention map")
    rviz: bool = Field(False, description="Also start robot_state_publisher and RViz")
    dry_run: bool = Field(False, description="Observe, infer and plan, but command nothing")
    latency_ms: float = Field(0, ge=0, le=MAX_LATENCY_MS, description="Pad every reply to at least this long")
    task: str | None = Field(None, description="ball_in, ball_out or moving_ball; by default the prompt's, or ball_in")
    episodes: int = Field(0, ge=0, description="End after this many episodes; 0 goes on until Ctrl-C")
    seed: int = Field(0, ge=0, le=MAX_SEED, description="The seed of the first episode")
    viewer: bool = Field(False, description="Show the simulation in a window")
    referee: bool = Field(True, description="The simulator starts episodes; with false it waits for a task")
    isolate: bool = Field(True, description="Keep the simulation in a DDS world of its own; false needs a namespace")
    resolution: str = Field("320x240", pattern=r"^[1-9]\d{1,3}x[1-9]\d{1,3}$", description="Of the simulated cameras")

    @model_validator(mode="after")
    def _one_policy(self) -> Self:
        if self.server and (self.checkpoint or self.openpi_config):
            raise ValueError("give server, or checkpoint with or without openpi_config, but not both")
        if self.openpi_config and not self.checkpoint:
            raise ValueError("openpi_config needs the checkpoint that was trained with it")
        return self

    @model_validator(mode="after")
    def _fits_the_part(self) -> Self:
        for name in sorted(self.changed & Arguments.model_fields.keys() - {"part", *PARTS[self.part]}):
            raise ValueError(f"{name} has no effect on the {self.part} alone")
        return self

    @property
    def changed(self) -> set[str]:
        """Those that differ from their defaults. A launch gives every argument a value."""
        defaults = {name: field.default for name, field in type(self).model_fields.items()}
        defaults["out"] = defaults["out"].absolute()
        return {name for name in self.model_fields_set if getattr(self, name) != defaults[name]}

    @property
    def source(self) -> str:
        """Empty for the bundled policies."""
        return self.server or self.checkpoint or ""

    @property
    def has_own_station(self) -> bool:
        return self.station.resolve() != SIMULATED_STATION.resolve()

    @property
    def isolated(self) -> bool:
        return self.robot == "sim" and self.isolate and self.part == "all"

    @classmethod
    def from_words(cls, words: list[str]) -> Self:
        return cls.parse(words_of(words), "arguments")


_POLICY = {"checkpoint", "server", "openpi_config", "policy", "policy_python", "latency_ms"}
# The arguments of each launch file.
PARTS = {
    "all": Arguments.model_fields.keys() - {"part"},
    "policy": _POLICY | {"strategy", "station", "namespace", "use_sim_time"},
    "robot": Arguments.model_fields.keys() - _POLICY - {"part", "isolate"},
    "cameras": {"station", "namespace"},
}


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
