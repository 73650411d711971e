"""A strategy is a choice of how many rows to trust, and of how to join the next chunk.

`Wait` asks for that chunk once the trusted rows have run. Every other join asks ahead.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from autohorizon_ros.errors import InputError, unknown
from autohorizon_ros.horizon import cross_horizon, pointer
from autohorizon_ros.horizon.masks import Schedule
from autohorizon_ros.schema import Schema

SOFT_ROWS = 5  # of overlap beyond the frozen rows, at least


class Fixed(Schema):
    steps: PositiveInt = 25


class Minimum(Schema):
    """RTC's rule: ask after max(delay, s_min) rows."""

    s_min: PositiveInt = 25


class Attention(Schema):
    """AutoHorizon's soft pointer. It has no settings, so it cannot be anything but the official rule."""


class TunedAttention(Schema):
    hold_thr: PositiveFloat = pointer.HOLD_THR
    max_entropy_q: Annotated[float, Field(ge=0, le=1)] = pointer.MAX_ENTROPY_Q
    run_len: PositiveInt = pointer.RUN_LEN
    stitching: pointer.Stitching = "code"


class Consensus(Schema):
    ratio: PositiveFloat = cross_horizon.RATIO
    min_steps: PositiveInt = cross_horizon.MIN_STEPS
    min_active: PositiveInt = cross_horizon.MIN_ACTIVE


class Wait(Schema):
    pass


class Skip(Schema):
    """Switch to the new chunk, less the rows that ran meanwhile."""


class Ensemble(Schema):
    """ACT: average all predictions for a row; the j-th oldest weighs exp(-decay * j)."""

    decay: Annotated[float, Field(ge=0, le=10)] = 0.01


class Paint(Schema):
    pass


class Guided(Schema):
    schedule: Schedule = "exp"
    # The guidance clip. A step pulls by at most beta / denoising_steps, and the paper's 5 and 5 make that 1.
    beta: PositiveFloat = 10.0
    denoising_steps: Annotated[int, Field(ge=pointer.ATTENTION_STEP, le=100)] = 10


class AdaptiveGuided(Guided):
    """The choices that arise when a selector sets the horizon. docs/strategies.md has their measurements."""

    soft_rows: Annotated[int, Field(ge=SOFT_ROWS)] = 15  # kept for blending, however many are trusted
    mask_end: Literal["chunk", "horizon"] = "chunk"  # whether distrusted rows still guide
    short: Literal["overrun", "hold"] = "overrun"  # when the horizon is shorter than twice the delay


class AttentionGuided(AdaptiveGuided):
    attention: Literal["guided", "unguided"] = "guided"


Selector = Attention | TunedAttention | Consensus
Trust = Fixed | Minimum | Selector
Join = Wait | Skip | Ensemble | Paint | Guided

STRATEGIES: dict[str, tuple[Trust, Join]] = {
    "autohorizon": (Attention(), Wait()),
    "autohorizon_custom": (TunedAttention(), Wait()),
    "fixed": (Fixed(), Wait()),
    "moh": (Consensus(), Wait()),
    "async": (Fixed(), Skip()),
    "ensemble": (Minimum(s_min=1), Ensemble()),
    "rtc": (Minimum(), Guided()),
    "paint": (Minimum(), Paint()),
    "autohorizon_rtc": (Attention(), AttentionGuided()),
    "moh_rtc": (Consensus(), AdaptiveGuided()),
}
DEFAULT = "autohorizon"


@dataclass(frozen=True)
class Strategy:
    text: str
    trust: Trust
    join: Join

    @classmethod
    @lru_cache(maxsize=64)  # each request names its strategy
    def parse(cls, text: str) -> "Strategy":
        """Read `NAME` or `NAME:key=value,key=value`."""
        name, _, options = text.partition(":")
        if name not in STRATEGIES:
            raise InputError(unknown("strategy", name, STRATEGIES))
        trust, join = STRATEGIES[name]
        values = trust.model_dump(), join.model_dump()
        given = set()
        for option in filter(None, options.split(",")):
            key, _, value = (part.strip() for part in option.partition("="))
            if not any(values):
                raise InputError(f"{name} runs the official constants and takes no options; use {name}_custom")
            part = next((part for part in values if key in part), None)
            if part is None:
                raise InputError(f"strategy {name}: {unknown('option', key, values[0] | values[1])}")
            if key in given:
                raise InputError(f"strategy {name}: option {key!r} is given twice")
            given.add(key)
            part[key] = value
        return cls(text, trust.parse(values[0], f"strategy {name}"), join.parse(values[1], f"strategy {name}"))

    @property
    def waits(self) -> bool:
        return isinstance(self.join, Wait)

    @property
    def selector(self) -> Selector | None:
        return self.trust if isinstance(self.trust, Selector) else None

    @property
    def inpainting(self) -> Guided | Paint | None:
        return self.join if isinstance(self.join, Guided | Paint) else None

    @property
    def sampling_modes(self) -> set[str]:
        """What it asks of a policy beyond a plain chunk."""
        needs = {"attention": Attention | TunedAttention, "consensus": Consensus, "guided": Guided, "paint": Paint}
        return {mode for mode, kind in needs.items() if isinstance(self.trust, kind) or isinstance(self.join, kind)}

    def require_fit(self, horizon: int | None, is_mixture: bool) -> None:
        """Refuse a policy that cannot serve this strategy. Its `horizon` may not be known yet."""
        if isinstance(self.trust, Consensus) and not is_mixture:
            raise InputError(
                f"strategy {self.text} needs a Mixture of Horizons checkpoint, with a gate (gate_out_proj) and "
                "`mixture` in its policy file"
            )
        counts = self.trust.model_dump(include={"steps", "s_min", "run_len", "min_steps"})
        for key, rows in counts.items():
            if horizon is not None and rows > horizon:
                raise InputError(f"strategy {self.text}: {key} is {rows}, but the policy's chunks have {horizon} rows")
