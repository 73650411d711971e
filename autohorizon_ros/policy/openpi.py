"""Reads an openpi checkpoint: Orbax parameters, and the statistics of its training data."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import tensorstore

from autohorizon_ros.errors import InputError, unknown
from autohorizon_ros.model.layout import Sizes
from autohorizon_ros.model.weights import Weights, arrange
from autohorizon_ros.policy.transforms import Quantiles

STATISTICS_FILE = "norm_stats.json"


class Parameters:
    """Opening reads only the shapes. tensorstore needs none of Orbax's pins, and reads one tensor at a time."""

    def __init__(self, checkpoint: Path) -> None:
        self._folder = checkpoint.resolve() / "params"
        try:
            metadata = json.loads((self._folder / "_METADATA").read_bytes())
            store = {"driver": "ocdbt", "base": {"driver": "file", "path": f"{self._folder}/"}}
            driver = "zarr3" if metadata.get("use_zarr3") else "zarr"
            context = tensorstore.Context()
            opening = {}
            for leaf in metadata["tree_metadata"].values():
                keys = [part["key"] for part in leaf["key_metadata"]]
                spec = {"driver": driver, "kvstore": {**store, "path": ".".join(keys)}}
                name = "/".join(keys).removeprefix("params/").removesuffix("/value")
                opening[name] = tensorstore.open(spec, read=True, context=context)
            self._tensors = {name: future.result() for name, future in opening.items()}
        except (OSError, ValueError, KeyError) as error:
            raise self._damaged(error) from error
        try:
            self.sizes = Sizes.of({name: tuple(tensor.shape) for name, tensor in self._tensors.items()})
        except InputError as error:
            raise InputError(f"{self._folder}: {error}") from error

    def read(self, dtype: str) -> Weights:
        def tensor(name: str) -> Any:
            try:
                return self._tensors[name].astype(tensorstore.dtype(dtype)).read().result()
            except ValueError as error:
                raise self._damaged(error) from error

        return arrange(tensor, np, self.sizes.gated)

    def _damaged(self, error: Exception) -> InputError:
        cause = str(error).partition(" [")[0]  # tensorstore appends its source locations
        return InputError(f"{self._folder} is damaged or incomplete: {cause}")


def read_statistics(checkpoint: Path, asset: str | None, joints: int) -> tuple[Quantiles, Quantiles]:
    """The quantiles of the state and of the actions."""
    assets = checkpoint / "assets"
    found = {str(path.parent.relative_to(assets)): path for path in sorted(assets.rglob(STATISTICS_FILE))}
    if not found:
        raise InputError(f"{checkpoint} has no statistics: there is no {STATISTICS_FILE} under assets/")
    if asset is None and len(found) > 1:
        raise InputError(f"{checkpoint} has several statistics; set `statistics` to one of: {', '.join(found)}")
    if asset is not None and asset not in found:
        raise InputError(unknown("statistics", asset, found))
    path = found[asset or next(iter(found))]
    try:
        statistics = json.loads(path.read_bytes())["norm_stats"]
        tables = {
            part: np.array([statistics[part]["q01"], statistics[part]["q99"]], np.float64)
            for part in ("state", "actions")
        }
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} does not hold q01 and q99 of state and actions ({error!r})") from error
    for part, table in tables.items():
        if table.ndim != 2 or not np.isfinite(table).all():
            raise InputError(f"{path}: q01 and q99 of {part} must be lists of finite numbers")
        # Some files are padded with zeros to the model's width.
        if table.shape[1] < joints or table[:, joints:].any():
            raise InputError(f"{path}: {part} has {table.shape[1]} channels, but `relative` lists {joints} joints")
    return Quantiles(*tables["state"][:, :joints]), Quantiles(*tables["actions"][:, :joints])
