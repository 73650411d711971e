"""ACT's temporal ensemble, on absolute rows."""

import numpy as np
from numpy.typing import NDArray


class TemporalEnsemble:
    def __init__(self, decay: float) -> None:
        self._decay = decay
        self._tails: list[NDArray[np.float64]] = []  # oldest first, all starting at the newest chunk's row 0

    def add(self, rows: NDArray[np.float64], shift: int) -> NDArray[np.float64]:
        """The average of `rows`, which start at row `shift` of the last chunk, and all that overlaps them."""
        self._tails = [*(tail[shift:] for tail in self._tails if len(tail) > shift), rows]
        sums, totals, ranks = np.zeros_like(rows), np.zeros((len(rows), 1)), np.zeros((len(rows), 1))
        for tail in self._tails:
            covered = slice(len(tail))
            weights = np.exp(-self._decay * ranks[covered])
            sums[covered] += weights * tail
            totals[covered] += weights
            ranks[covered] += 1
        return sums / totals
