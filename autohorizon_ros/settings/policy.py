"""The policy file: what an openpi checkpoint does not store."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from autohorizon_ros.errors import InputError
from autohorizon_ros.schema import Schema
from autohorizon_ros.settings.files import read_yaml

FILE_NAME = "policy.yaml"

CameraKey = Literal["base_0_rgb", "left_wrist_0_rgb", "right_wrist_0_rgb"]  # in the model's order


class ModelSettings(Schema):
    """What is needed to compute a chunk. Whatever changes the motion has no default."""

    horizon: Annotated[int, Field(ge=1, le=1000)]
    relative: Annotated[tuple[bool, ...], Field(min_length=1)]
    state_in_prompt: bool
    tokenizer: Path
    max_tokens: Annotated[int, Field(ge=1, le=4096)] = 200
    dtype: Literal["bfloat16", "float32"] = "bfloat16"
    statistics: str | None = None  # the folder under assets/, where there are several
    mixture: tuple[PositiveInt, ...] = ()  # the horizons of a Mixture of Horizons checkpoint

    @model_validator(mode="after")
    def _mixture_ascends(self) -> Self:
        if self.mixture and (list(self.mixture) != sorted(set(self.mixture)) or self.mixture[-1] != self.horizon):
            raise ValueError(f"mixture must ascend and end at the horizon, {self.horizon}")
        return self


class PolicySettings(ModelSettings):
    """Adds what is needed to run the chunk on a station."""

    rate: Annotated[float, Field(ge=1, le=500)]  # rows per second
    cameras: Annotated[dict[CameraKey, str], Field(min_length=1)]  # to the station's camera names

    @classmethod
    def of(cls, checkpoint: Path, file: Path | None = None) -> Self:
        """Read `file`, or else the one in the checkpoint's folder."""
        require_checkpoint(checkpoint)
        if file is None:
            file = checkpoint / FILE_NAME
            if not file.exists():
                raise InputError(
                    f"{checkpoint} has no {FILE_NAME}, and an openpi checkpoint does not store its horizon, rate or "
                    "relative joints. Copy config/policy.example.yaml, fill it in, and pass it as policy:=FILE"
                )
        settings = cls.parse(read_yaml(file), str(file))
        return settings.model_copy(update={"tokenizer": file.parent / settings.tokenizer.expanduser()})


def require_checkpoint(checkpoint: Path) -> None:
    if not checkpoint.is_dir():
        raise InputError(f"there is no checkpoint folder at {checkpoint}")
    if not (checkpoint / "params" / "_METADATA").is_file():
        raise InputError(f"{checkpoint} is not an openpi checkpoint: it has no params/_METADATA")
