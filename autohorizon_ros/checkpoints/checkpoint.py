"""A checkpoint's kind and settings. This reads only small files, so a launcher can check them first."""

from os import PathLike
from pathlib import Path

from autohorizon_ros.checkpoints import lerobot
from autohorizon_ros.checkpoints.documents import read_document
from autohorizon_ros.checkpoints.location import locate
from autohorizon_ros.errors import InputError
from autohorizon_ros.settings.policy import FILE_NAME, OPENPI_CAMERAS, PolicySettings
from autohorizon_ros.settings.resolution import Resolution


class Checkpoint:
    def __init__(self, name: str | PathLike[str], file: Path | None = None, **overrides: object) -> None:
        """`file` is the policy file; by default the one in the checkpoint's folder, if there is one."""
        self.folder = folder = locate(name)
        self.file = file or next(folder.glob(FILE_NAME), None)
        self.resolution = resolution = Resolution.of(self.file)
        resolution.override("the arguments", **PolicySettings.parse(overrides, "the arguments").stated)
        self.lerobot: lerobot.Pipeline | None = None
        self.camera_keys: tuple[str, ...] = OPENPI_CAMERAS
        config = folder / "config.json"
        stored = read_document(config, dict[str, object]) if config.exists() else {}
        if "type" in stored:
            self.lerobot = lerobot.Pipeline(folder, resolution)
            self.camera_keys = self.lerobot.camera_keys
        else:
            if "model_type" in stored:
                raise InputError(f"{folder} holds a {stored['model_type']} model, not a π0.5 or π0 policy")
            resolution.insist(str(config), horizon=stored.get("action_horizon"))  # of openpi's PyTorch conversion
            if resolution.settings.lerobot:
                raise InputError(f"`lerobot` is set, but {folder} is not a LeRobot checkpoint")
        if mixture := resolution.settings.mixture:
            if list(mixture) != sorted(set(mixture)):
                raise InputError(f"mixture must ascend, but is {list(mixture)}")
            resolution.insist("the last of `mixture`", horizon=mixture[-1])

    @property
    def settings(self) -> PolicySettings:
        return self.resolution.settings

    def require(self, *keys: str) -> PolicySettings:
        self.resolution.require(self.folder, *keys)
        return self.settings
