"""Reads a checkpoint's JSON files."""

from pathlib import Path
from typing import TypeVar

import pydantic

from autohorizon_ros.errors import InputError
from autohorizon_ros.schema import problems_of

T = TypeVar("T")
MAX_BYTES = 16 << 20


def read_document(path: Path, kind: type[T]) -> T:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB")
        return pydantic.TypeAdapter(kind).validate_json(path.read_text("utf-8-sig", "replace"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except pydantic.ValidationError as error:
        raise InputError(f"{path}: {problems_of(error)}") from error
