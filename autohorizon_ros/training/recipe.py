"""How long and on how much data a bundled policy is trained."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

from autohorizon_ros.schema import Schema


class Recipe(Schema):
    demonstrations: Annotated[int, Field(ge=1, le=20_000)] = 4000  # each takes 1 MB of disk, and twice that of memory
    steps: PositiveInt = 14_000
    mixture_steps: NonNegativeInt = 0  # further steps, as a Mixture of Horizons
    seed: NonNegativeInt = 0
