"""The arguments of `replay.launch.py` and of `autohorizon replay`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from autohorizon_ros.settings.arguments import Arguments, UserPath

POLICY = ("checkpoint", "server", "policy", "policy_python")
GRAPH = ("station", "record", "out", "namespace", "display", "rviz")
BY_MODE = {
    "infer": (*POLICY, "selector"),
    "motion": (*GRAPH, "recorder", "episode", "robot", "driver_python", "dry_run", "task", "viewer"),
    "sensors": (*GRAPH, *POLICY, "openpi_config", "strategy", "prompt", "topics", "every"),
}
NAMES = {"bag", "mode"}.union(*BY_MODE.values())


class ReplayArguments(Arguments):
    bag: UserPath = Field(description="The bag's folder, or its one file")
    mode: Literal["infer", "motion", "sensors"] = Field(
        "infer", description="infer again; send the recorded motion; or play its sensors through a policy"
    )
    selector: str | None = Field(None, description="attention or consensus, with :key=value,...; by default the bag's")
    episode: int = Field(1, ge=1, description="Which of the bag's runs to send, counted from 1")
    topics: str = Field("", description="The bag's topics, where they differ: CAMERA=TOPIC,joint_states=TOPIC,...")
    every: float = Field(1.0, ge=0.01, le=3600, description="Seconds of the bag between two requests")

    @model_validator(mode="after")
    def _all_have_an_effect(self) -> Self:
        for name in sorted(self.changed - {"bag", "mode", *BY_MODE[self.mode]}):
            modes = [f"mode:={mode}" for mode, names in BY_MODE.items() if name in names]
            raise ValueError(
                f"{name} has no effect in mode {self.mode}; it is for {' or '.join(modes) or 'a live run'}"
            )
        return self
