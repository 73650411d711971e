"""The statistics of a checkpoint's training data, as the scalings that its own library makes of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, FiniteFloat

from autohorizon_ros.checkpoints import lerobot
from autohorizon_ros.checkpoints.documents import read_document
from autohorizon_ros.checkpoints.torch_files import Safetensors
from autohorizon_ros.errors import InputError, unknown
from autohorizon_ros.schema import validated

STATISTICS_FILE = "norm_stats.json"
OPENPI_EPSILON = 1e-6
LEROBOT_MODES = {
    "QUANTILES": ("q01", "q99"),
    "QUANTILE10": ("q10", "q90"),
    "MIN_MAX": ("min", "max"),
    "MEAN_STD": ("mean", "std"),
    "IDENTITY": (),
}

Table = Mapping[str, NDArray[Any]]  # by the statistic's name, one value for each channel


@dataclass(frozen=True)
class Scaling:
    """Maps `origin` to `start`, and `origin + unit` to `start + 1`, in the precision of those arrays."""

    origin: NDArray[Any]
    unit: NDArray[Any]
    start: float
    table: Table

    def normalise(self, values: NDArray[np.float64]) -> NDArray[Any]:
        return np.asarray((values.astype(self.origin.dtype) - self.origin) / self.unit + self.start)

    def restore(self, values: NDArray[np.floating]) -> NDArray[np.float64]:
        return np.asarray((values.astype(np.float64) - self.start) * self.unit + self.origin)

    @property
    def usual_range(self) -> tuple[NDArray[Any], NDArray[Any]] | None:
        known = [pair for pair in (("q01", "q99"), ("min", "max")) if set(pair) <= set(self.table)]
        return (self.table[known[0][0]], self.table[known[0][1]]) if known else None


class OpenpiFile(BaseModel):
    norm_stats: dict[str, dict[str, list[FiniteFloat] | None]]


def openpi_statistics(folder: Path, asset: str | None, joints: int, z_score: bool) -> tuple[Scaling, Scaling, Path]:
    """Of the state and of the actions, and their file."""
    assets = folder / "assets"
    found = {str(path.parent.relative_to(assets)): path for path in sorted(assets.rglob(STATISTICS_FILE))}
    if not found:
        raise InputError(f"{folder} has no statistics: there is no {STATISTICS_FILE} under assets/")
    if asset is None and len(found) > 1:
        raise InputError(f"{folder} has several statistics; set `statistics` to one of: {', '.join(found)}")
    if asset is not None and asset not in found:
        raise InputError(unknown("statistics", asset, found))
    path = found[asset or next(iter(found))]
    parts, scalings = read_document(path, OpenpiFile).norm_stats, []
    for part in ("state", "actions"):
        table = {name: np.array(values) for name, values in parts.get(part, {}).items() if values is not None}
        first, second = _columns(table, ("mean", "std") if z_score else ("q01", "q99"), f"{path}: {part}")
        # Some files are padded with zeros to the model's width.
        width = max(min(joints, len(first)), len(np.trim_zeros(np.abs(first) + np.abs(second), "b")))
        if part == "actions" and width != joints:
            raise InputError(f"{path}: the actions have {width} channels, but `relative` lists {joints} joints")
        scalings.append(openpi_scaling({name: table[name][:width] for name in table}, z_score))
    return scalings[0], scalings[1], path


def openpi_scaling(table: Table, z_score: bool) -> Scaling:
    if z_score:
        return Scaling(table["mean"], table["std"] + OPENPI_EPSILON, 0.0, table)
    return Scaling(table["q01"], (table["q99"] - table["q01"] + OPENPI_EPSILON) / 2, -1.0, table)


def lerobot_statistics(pipeline: lerobot.Pipeline, feature: str, width: int) -> Scaling:
    step = pipeline.normalisers[feature]
    where = f"{pipeline.folder}: {step.registry_name}"
    config = validated(lerobot.Normaliser, step.config, where)
    mode = config.norm_map.get("STATE" if feature == lerobot.STATE else "ACTION", "IDENTITY")
    if mode not in LEROBOT_MODES or config.norm_map.get("VISUAL", "IDENTITY") != "IDENTITY":
        raise InputError(f"{where} has the norm_map {config.norm_map}, which we do not implement")
    table = {}
    if step.state_file:
        file = Safetensors(pipeline.folder / step.state_file)
        names = [
            name for name, shape in file.shapes.items() if name.rpartition(".")[0] == feature and shape == (width,)
        ]
        table = {name.rpartition(".")[2]: file.read(name).astype(np.float32) for name in names}
    if mode == "IDENTITY":
        return Scaling(np.zeros(width, np.float32), np.ones(width, np.float32), 0.0, table)
    # LeRobot would go on without scaling, and say nothing.
    first, second = _columns(table, LEROBOT_MODES[mode], f"{where}: {feature}")
    if mode == "MEAN_STD":
        return Scaling(first, second + np.float32(config.eps), 0.0, table)
    return Scaling(first, np.where(second == first, np.float32(config.eps), second - first) / 2, -1.0, table)


def require_plausible_mask(relative: NDArray[np.bool_], state: Scaling, actions: Scaling) -> None:
    """Absolute actions average where the state does, and offsets near zero. Where those differ, the mask shows."""
    if len(state.origin) != len(relative) or not {"mean", "std"} <= set(state.table) & set(actions.table):
        return
    mean, action_mean = state.table["mean"], actions.table["mean"]
    telling = np.abs(mean) > state.table["std"] + 0.05
    share = action_mean / np.where(telling, mean, 1.0)
    like_offsets = (np.abs(share) < 0.15) & (np.abs(action_mean) < actions.table["std"] / 2)
    for joint in np.flatnonzero(telling & np.where(relative, np.abs(share - 1) < 0.3, like_offsets)):
        kind = "absolute positions" if relative[joint] else "offsets or velocities"
        raise InputError(
            f"`relative` is {str(relative[joint]).lower()} for joint {joint + 1}, but its statistics are those of "
            f"{kind}: the actions average {action_mean[joint]:.2f}, and the state {mean[joint]:.2f}"
        )


def _columns(table: Table, names: tuple[str, ...], where: str) -> list[NDArray[Any]]:
    if not set(names) <= set(table):
        raise InputError(f"{where} has no statistics {' and '.join(names)}")
    if len({len(column) for column in table.values()}) > 1 or not np.isfinite([table[name] for name in names]).all():
        raise InputError(f"{where} has statistics that are not finite, or not of one length")
    return [table[name] for name in names]
