"""A checkpoint as a function from an observation to a chunk."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from autohorizon_ros.policy.local import Policy


def load_policy(checkpoint: str | PathLike[str], **settings: object) -> "Policy":
    """Load an openpi π0.5 checkpoint.

    `settings` are the keys of a policy file that concern the model: `horizon`, `relative`, `state_in_prompt` and
    `tokenizer`, and optionally `dtype`, `max_tokens`, `statistics` and `mixture`. They override the checkpoint's own
    policy.yaml, if it has one.
    """
    # Imported here, because the observer uses this package on machines without JAX.
    from autohorizon_ros.policy.local import Policy
    from autohorizon_ros.settings.policy import FILE_NAME, ModelSettings, PolicySettings, require_checkpoint

    folder = Path(checkpoint).expanduser()
    require_checkpoint(folder)
    if (folder / FILE_NAME).exists():
        settings = PolicySettings.of(folder).model_dump(include=set(ModelSettings.model_fields)) | settings
    return Policy(folder, ModelSettings.parse(settings, "load_policy"))
