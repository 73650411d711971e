"""What a horizon rule decides."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Horizon:
    """Run rows 0 to `steps` - 1. The other fields say how that was found."""

    steps: int
    method: str
    settings: Mapping[str, float] = field(default_factory=dict)
    official: bool = False  # the authors' rule, with their constants
    upstream_commit: str = ""
    forward: int = 0  # soft pointer only
    backward: int = 0
    attention_step: int = 0  # the denoising step that was read, counted from 1
