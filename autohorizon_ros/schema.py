"""Validation of everything that users write down, with errors that name the key."""

from collections.abc import Mapping
from typing import Any, Self, TypeVar

import pydantic

from autohorizon_ros.errors import InputError, unknown

Model = TypeVar("Model", bound=pydantic.BaseModel)


class Schema(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown("key", str(key), cls.model_fields))
        return data

    @classmethod
    def parse(cls, data: object, source: str) -> Self:
        """Validate `data`, which the user knows as `source`."""
        return validated(cls, data, source)


def validated(kind: type[Model], data: object, source: str) -> Model:
    try:
        return kind.model_validate(data)
    except pydantic.ValidationError as error:
        raise InputError(f"{source}: {problems_of(error)}") from error


def problems_of(error: pydantic.ValidationError) -> str:
    return "; ".join(map(_describe, error.errors()[:5]))


def _describe(problem: Mapping[str, Any]) -> str:
    place = ".".join(map(str, problem["loc"]))
    text = problem["msg"].removeprefix("Value error, ")
    if isinstance(problem["input"], str) and problem["type"] not in ("value_error", "json_invalid"):
        text += f", not {problem['input'][:60]!r}"
    return f"{place}: {text}" if place else text
