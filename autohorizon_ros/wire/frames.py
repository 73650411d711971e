"""msgpack frames with arrays, in openpi's form and in msgpack-numpy's. That library would unpickle; we never do."""

from collections.abc import Callable, Sized
from typing import Any

import msgpack
import numpy as np

from autohorizon_ros.errors import InputError

MAX_BYTES = 64 << 20
MAX_ITEMS = 100_000  # in all maps and lists together; arrays do not count
MAX_DEPTH = 16
EXTENSION = "autohorizon"  # the key of all that we add to openpi's messages


def openpi_form(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value.item()
    return {b"__ndarray__": True, b"data": value.tobytes(), b"dtype": value.dtype.str, b"shape": value.shape}


def msgpack_numpy_form(value: Any) -> Any:
    return {b"nd": True, b"type": value.dtype.str, b"kind": b"", b"shape": value.shape, b"data": value.tobytes()}


def pack(message: Any, form: Callable[[Any], Any] = openpi_form) -> bytes:
    return bytes(msgpack.packb(message, default=form))


def unpack(frame: bytes | str) -> dict[str, Any]:
    items = 0

    def counted(container: Sized) -> Any:
        nonlocal items
        if (items := items + len(container) + 1) > MAX_ITEMS:
            raise ValueError(f"it has over {MAX_ITEMS} items")
        return container

    try:
        if isinstance(frame, str):
            raise TypeError("it is text")
        limits = {"max_array_len": MAX_ITEMS, "max_map_len": MAX_ITEMS}
        message = msgpack.unpackb(frame, object_hook=lambda m: _array(counted(m)), list_hook=counted, **limits)
        if not isinstance(message, dict):
            raise TypeError("it is not a map")
        _require_shallow(message, MAX_DEPTH)
    except (ValueError, TypeError, KeyError, OverflowError, SyntaxError, msgpack.UnpackException) as error:
        raise InputError(f"malformed frame: {str(error) or type(error).__name__}") from error
    return message


def _array(fields: dict[Any, Any]) -> Any:
    if not fields.keys() & {b"__ndarray__", b"__npgeneric__", b"nd"}:
        return fields
    dtype = np.dtype(fields[b"type" if b"nd" in fields else b"dtype"])
    if dtype.kind not in "biufU":
        raise TypeError(f"it has an array of {dtype}")
    if b"__npgeneric__" in fields:
        return dtype.type(fields[b"data"])
    array = np.frombuffer(fields[b"data"], dtype).reshape(fields.get(b"shape", ()))
    return array if b"shape" in fields else array.item()


def _require_shallow(value: Any, depth: int) -> None:
    if isinstance(value, dict | list):
        if not depth:
            raise ValueError(f"it is nested over {MAX_DEPTH} deep")
        for inner in value.values() if isinstance(value, dict) else value:
            _require_shallow(inner, depth - 1)
