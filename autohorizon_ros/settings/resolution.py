"""Policy settings from several places, and where each came from."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from autohorizon_ros.errors import InputError
from autohorizon_ros.settings.policy import NO_FILE, PolicySettings

WHERE_TO_LOOK = {
    "horizon": "the rows in a chunk",
    "relative": "for each joint, whether actions are offsets from the state",
    "state_in_prompt": "openpi's discrete_state_input",
    "rate": "the data set's frame rate",
    "cameras": "the station's camera for each camera key",
    "lerobot": "0.4 or 0.5, the version that trained it: their files look alike, but they pad differently",
}


@dataclass
class Resolution:
    values: dict[str, Any] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, file: Path | None) -> Self:
        resolution = cls()
        if file is not None and file != NO_FILE:
            resolution.override(str(file), **PolicySettings.read(file).stated)
        return resolution

    @property
    def settings(self) -> PolicySettings:
        return PolicySettings.parse(self.values, "the policy's settings")

    def override(self, source: str, **values: Any) -> None:
        self.values |= values
        self.sources |= dict.fromkeys(values, source)

    def default(self, source: str, **values: Any) -> None:
        self.override(source, **{key: v for key, v in values.items() if key not in self.values and v is not None})

    def insist(self, source: str, **facts: Any) -> None:
        """Take on what a checkpoint or server knows of itself. Whoever says otherwise has mixed something up."""
        for key, fact in facts.items():
            if fact is not None and self.values.get(key, fact) != fact:
                raise InputError(f"{key} is {self.values[key]} in {self.sources[key]}, but {fact} in {source}")
        self.override(source, **{key: fact for key, fact in facts.items() if fact is not None})

    def require(self, owner: object, *keys: str) -> None:
        if missing := [f"`{key}` ({WHERE_TO_LOOK[key]})" for key in keys if key not in self.values]:
            raise InputError(
                f"{owner} does not say, and we never guess: {', '.join(missing)}. "
                "Copy config/policy.example.yaml, fill it in, and pass it as policy:=FILE"
            )
