"""What a LeRobot π0.5's config and processor files say. We implement these steps, and refuse any other."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, PositiveInt

from autohorizon_ros.checkpoints.documents import read_document
from autohorizon_ros.errors import InputError
from autohorizon_ros.settings.resolution import Resolution

STATE, ACTION = "observation.state", "action"
RELATIVE, ABSOLUTE = "relative_actions_processor", "absolute_actions_processor"
NORMALISER, UNNORMALISER = "normalizer_processor", "unnormalizer_processor"
PROMPT, TOKENIZER = "pi05_prepare_state_tokenizer_processor_step", "tokenizer_processor"
RENAMED = {"delta_actions_processor": RELATIVE}  # its name in 0.5.1
# These change no number. The policy file's `cameras` does the renaming.
PLUMBING = ("rename_observations_processor", "to_batch_processor", "device_processor")


class Feature(BaseModel):
    type: str
    shape: tuple[PositiveInt, ...] = Field(min_length=1)


class Config(BaseModel):
    """A Literal is the only value that we implement."""

    type: Literal["pi05"]
    input_features: dict[str, Feature]
    output_features: dict[Literal["action"], Feature] = Field(min_length=1)
    chunk_size: PositiveInt
    num_inference_steps: int = Field(10, ge=3, le=100)
    max_state_dim: int = Field(32, ge=1, le=1024)
    image_resolution: tuple[int, int] = (224, 224)
    min_period: float = Field(0.004, ge=0.004, le=0.004)
    max_period: float = Field(4.0, ge=4, le=4)
    n_obs_steps: Literal[1] = 1
    use_peft: Literal[False] | None = None  # since 0.4.3
    use_relative_actions: bool | None = None  # since 0.5.1
    action_feature_names: list[str] | None = None
    use_visual_memory: Literal[False] = False
    use_proprioceptive_memory: Literal[False] = False


class Step(BaseModel):
    registry_name: str = ""
    class_name: str = Field("", alias="class")
    config: dict[str, Any] = {}
    state_file: str = Field("", pattern=r"^[^/]*$")


class Processor(BaseModel):
    steps: list[Step]


class Normaliser(BaseModel):
    eps: float = 1e-8
    norm_map: dict[str, str]


class Pipeline:
    def __init__(self, folder: Path, resolution: Resolution) -> None:
        self.folder, self.config = folder, read_document(folder / "config.json", Config)
        config, source = self.config, str(folder / "config.json")
        before = _steps(folder / "policy_preprocessor.json", [RELATIVE, NORMALISER, PROMPT, TOKENIZER])
        after = _steps(folder / "policy_postprocessor.json", [UNNORMALISER, ABSOLUTE])
        if (RELATIVE in before) != (ABSOLUTE in after):
            raise InputError(f"{folder}: only one of its two processors has relative actions enabled")
        if STATE not in config.input_features:
            raise InputError(f"{source} has no input feature {STATE}")
        if not before[PROMPT].config.get("include_state_in_prompt", True):
            raise InputError(f"{folder}: we do not implement {PROMPT} without the state")
        self.normalisers = {STATE: before[NORMALISER], ACTION: after[UNNORMALISER]}
        self.state_width = config.input_features[STATE].shape[0]
        self.camera_keys = tuple(key for key, feature in config.input_features.items() if feature.type == "VISUAL")
        self.tokenizer_name = str(before[TOKENIZER].config.get("tokenizer_name"))

        resolution.insist(source, horizon=config.chunk_size, state_in_prompt=True)
        mask = _mask(before.get(RELATIVE), config.output_features["action"].shape[0])
        processor = str(folder / "policy_preprocessor.json")
        resolution.insist(processor, relative=mask, max_tokens=before[TOKENIZER].config.get("max_length"))
        version = "0.5" if config.use_relative_actions is not None else "0.4" if config.use_peft is None else None
        resolution.insist(f"the keys of {source}", lerobot=version)
        resolution.require(folder, "lerobot")
        real = [key for key in self.camera_keys if "empty_camera" not in key]
        resolution.default(f"the names in {source}", cameras={key: key.rpartition(".")[2] for key in real})


def _steps(file: Path, order: list[str]) -> dict[str, Step]:
    """Those that compute something. They must come in this `order`."""
    if not file.exists():
        raise InputError(f"{file.parent} has no statistics: {file.name} is missing")
    active = []
    for step in read_document(file, Processor).steps:
        name = RENAMED.get(step.registry_name, step.registry_name or step.class_name)
        if name not in (*order, *PLUMBING):
            raise InputError(f"{file} has the processor step {name!r}, which we do not implement")
        if name in order and (name not in (RELATIVE, ABSOLUTE) or step.config.get("enabled")):
            active.append((name, step))
    found = [name for name, _ in active]
    if found != [name for name in order if name in found or name not in (RELATIVE, ABSOLUTE)]:
        raise InputError(f"{file} has the steps {', '.join(found)}; we implement only {', '.join(order)}")
    return dict(active)


def _mask(step: Step | None, width: int) -> tuple[bool, ...]:
    """Without the joints' names LeRobot can exclude none, so the grippers are then relative too."""
    if step is None:
        return (False,) * width
    excluded = [str(word).lower() for word in step.config.get("exclude_joints") or () if word]
    names = [*(step.config.get("action_names") or ()), *[""] * width][:width]
    return tuple(not any(word in str(name).lower() for word in excluded) for name in names)
