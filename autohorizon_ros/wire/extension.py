"""What we add to openpi's protocol. A client or server that knows nothing of it can ignore it."""

from typing import Any, Self

from pydantic import BaseModel, Field

from autohorizon_ros.control import strategies
from autohorizon_ros.horizon import Horizon
from autohorizon_ros.policy.source import Description, Source
from autohorizon_ros.schema import Schema


class Greeting(BaseModel):
    """In the metadata, and on the policy's configuration topic."""

    description: Description
    settings: dict[str, Any]
    sources: dict[str, str]

    @classmethod
    def of(cls, source: Source) -> Self:
        resolution = source.resolution
        settings = resolution.settings.model_dump(mode="json", include=set(resolution.values))
        return cls(description=source.description, settings=settings, sources=resolution.sources)


class Options(Schema):
    """In a request."""

    strategy: str = Field(strategies.DEFAULT, max_length=1000)
    previous: Any = None  # (rows, joints) to inpaint, in absolute robot units
    delay: int = Field(0, ge=0, le=100_000)
    seed: int | None = Field(None, ge=0)
    prepare: bool = False  # only compile, for every length of prompt


class HorizonBlock(BaseModel):
    """In a reply. The names are XPolicyLab's, as far as it has them."""

    execution_steps: int = Field(ge=0, le=100_000)
    method: str
    attention_step: int = 0
    forward_horizon: int = Field(0, ge=0, le=100_000)
    backward_horizon: int = Field(0, ge=0, le=100_000)
    upstream_commit: str = ""
    official: bool = False
    settings: dict[str, float] = {}

    @classmethod
    def of(cls, horizon: Horizon) -> Self:
        return cls(
            execution_steps=horizon.steps,
            method=horizon.method,
            attention_step=horizon.attention_step,
            forward_horizon=horizon.forward,
            backward_horizon=horizon.backward,
            upstream_commit=horizon.upstream_commit,
            official=horizon.official,
            settings=dict(horizon.settings),
        )

    @property
    def horizon(self) -> Horizon:
        counts = self.forward_horizon, self.backward_horizon, self.attention_step
        return Horizon(self.execution_steps, self.method, self.settings, self.official, self.upstream_commit, *counts)
