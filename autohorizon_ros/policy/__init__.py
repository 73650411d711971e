"""A checkpoint as a function from an observation to a chunk."""

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from autohorizon_ros.policy.local import Policy


def load_policy(checkpoint: str | PathLike[str], *, openpi_config: str | None = None, **settings: object) -> "Policy":
    """Load a checkpoint of openpi, LeRobot or Mixture of Horizons, from a folder or by its Hugging Face name.

    `settings` are the keys of a policy file, and override the checkpoint's own policy.yaml, if it has one. An openpi
    checkpoint needs `horizon`, `relative` and, for π0.5, `state_in_prompt`; or else the name of its `openpi_config`.
    """
    # Imported here, because the observer uses this package on machines without JAX.
    from autohorizon_ros.policy.loading import load

    return load(checkpoint, None, openpi_config, **settings)
