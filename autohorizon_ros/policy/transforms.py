"""openpi's transforms between robot units and what the model reads and writes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import sentencepiece
from numpy.typing import NDArray

from autohorizon_ros.errors import InputError

STATE_BINS = np.linspace(-1, 1, 257)[:-1]
PALIGEMMA_SPECIAL_IDS = (0, 1, 2, 3)  # padding, end, beginning, unknown


@dataclass(frozen=True)
class Quantiles:
    """Maps each channel's 1st and 99th percentile to -1 and 1."""

    low: NDArray[np.float64]
    high: NDArray[np.float64]

    def normalise(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return (values - self.low) / (self.high - self.low + 1e-6) * 2.0 - 1.0

    def restore(self, values: NDArray[np.floating]) -> NDArray[np.float64]:
        return (values.astype(np.float64) + 1.0) / 2.0 * (self.high - self.low + 1e-6) + self.low


@dataclass(frozen=True)
class ActionCoding:
    """Rows (..., rows, joints). On `relative` channels every row is an offset from the observed state."""

    quantiles: Quantiles
    relative: NDArray[np.bool_]

    def encode(self, rows: NDArray[np.float64], state: NDArray[np.float64]) -> NDArray[np.float64]:
        return self.quantiles.normalise(rows - (state * self.relative)[..., None, :])

    def decode(self, model_rows: NDArray[np.floating], state: NDArray[np.float64]) -> NDArray[np.float64]:
        """Also drops the model's padding columns."""
        return self.quantiles.restore(model_rows[..., : len(self.relative)]) + (state * self.relative)[..., None, :]


class PromptCoding:
    """Tokens of the prompt, which carries the binned state unless `state` is None."""

    def __init__(self, tokenizer: Path, state: Quantiles | None) -> None:
        try:
            self.tokenizer = sentencepiece.SentencePieceProcessor(model_file=str(tokenizer))
        except (OSError, RuntimeError) as error:
            raise InputError(f"cannot read {tokenizer} as a sentencepiece tokenizer: {error}") from error
        self._path, self._state = tokenizer, state

    def require_fit(self, vocabulary: int) -> None:
        """Another model's tokenizer would run, and the policy would silently ignore its instructions."""
        tokenizer, pieces = self.tokenizer, self.tokenizer.vocab_size()
        special = tokenizer.pad_id(), tokenizer.eos_id(), tokenizer.bos_id(), tokenizer.unk_id()
        # It is of PaliGemma's family, or it was made for this table, which may be padded a little.
        if pieces > vocabulary or (special != PALIGEMMA_SPECIAL_IDS and pieces < 0.9 * vocabulary):
            raise InputError(
                f"{self._path} is another model's tokenizer: it has {pieces} pieces, and the checkpoint {vocabulary}"
            )

    def encode(self, prompt: str, state: NDArray[np.float64]) -> list[int]:
        text = prompt.strip().replace("_", " ").replace("\n", " ")
        if self._state is None:
            return [*self.tokenizer.encode(text, add_bos=True), *self.tokenizer.encode("\n")]
        bins = " ".join(map(str, np.digitize(self._state.normalise(state), STATE_BINS) - 1))
        return list(self.tokenizer.encode(f"Task: {text}, State: {bins};\nAction: ", add_bos=True))
