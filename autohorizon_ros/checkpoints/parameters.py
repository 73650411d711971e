"""Chooses the reader of a checkpoint's tensors."""

from pathlib import Path

from autohorizon_ros.checkpoints.location import weights_in
from autohorizon_ros.checkpoints.orbax import OrbaxParameters
from autohorizon_ros.checkpoints.pytorch import PyTorchParameters

Parameters = OrbaxParameters | PyTorchParameters


def open_parameters(folder: Path, lora_scales: tuple[float, float] = (1.0, 1.0)) -> Parameters:
    file = weights_in(folder)
    assert file is not None
    return PyTorchParameters(file) if file.parent == folder else OrbaxParameters(file.parent, lora_scales)
