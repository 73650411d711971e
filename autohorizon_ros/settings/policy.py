"""The policy file: what a checkpoint or a server does not say of itself."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt

from autohorizon_ros.schema import Schema
from autohorizon_ros.settings.files import read_yaml

FILE_NAME = "policy.yaml"
NO_FILE = Path("/dev/null")  # not even the one in the checkpoint
NESTING = ">"  # between the keys of nested maps, where they are written as one

OPENPI_CAMERAS = ("base_0_rgb", "left_wrist_0_rgb", "right_wrist_0_rgb")  # in the model's order


def flattened(tree: Any) -> Any:
    """Nested maps as one."""
    if not isinstance(tree, Mapping):
        return tree
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        inner = flattened(value) if isinstance(value, Mapping) else {None: value}
        flat |= {str(key) if rest is None else f"{key}{NESTING}{rest}": leaf for rest, leaf in inner.items()}
    return flat


def _small(cameras: Any) -> Any:
    """YAML aliases could otherwise multiply a small file into millions of entries."""
    groups = [value for value in cameras.values() if isinstance(value, Mapping)] if isinstance(cameras, Mapping) else []
    if len(groups) > 16 or any(isinstance(inner, Mapping) for group in groups for inner in group.values()):
        raise ValueError("camera keys may be nested once, in up to 16 groups")
    return flattened(cameras)


class PolicySettings(Schema):
    """None is not stated. What changes the motion has no default; which keys are needed depends on the policy."""

    rate: Annotated[float, Field(ge=1, le=500)] | None = None  # rows per second
    # From the policy's camera keys to the station's cameras.
    cameras: Annotated[dict[str, str], BeforeValidator(_small), Field(min_length=1, max_length=16)] | None = None
    horizon: Annotated[int, Field(ge=1, le=1000)] | None = None

    relative: Annotated[tuple[bool, ...], Field(min_length=1)] | None = None
    state_in_prompt: bool | None = None
    tokenizer: Path | None = None
    max_tokens: Annotated[int, Field(ge=1, le=4096)] | None = None
    dtype: Literal["bfloat16", "float32"] = "bfloat16"
    statistics: str | None = None  # the folder under assets/, where there are several
    mixture: tuple[PositiveInt, ...] = ()  # the horizons of a Mixture of Horizons checkpoint
    camera_slots: Annotated[int, Field(ge=1, le=3)] | None = None  # the length of IMAGE_KEYS in its authors' code
    lerobot: Literal["0.4", "0.5"] | None = None  # whose conventions; the second are those of later versions too

    # How someone else's transforms take an observation. A wrong one makes them fail.
    state_key: str = "state"
    image_layout: Literal["hwc", "chw"] = "hwc"

    @classmethod
    def read(cls, file: Path) -> Self:
        settings = cls.parse(read_yaml(file), str(file))
        if settings.tokenizer is None:
            return settings
        return settings.model_copy(update={"tokenizer": file.parent / settings.tokenizer.expanduser()})

    @property
    def stated(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True, exclude_none=True)
