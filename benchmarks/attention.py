"""Why the soft pointer selects what it selects on a bundled policy: its two counts, and the attention behind them.

python benchmarks/attention.py [CHECKPOINT]
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

from autohorizon_ros.horizon import soft_pointer
from autohorizon_ros.policy import load_policy
from autohorizon_ros.settings import BUNDLED
from autohorizon_ros.settings.policy import OPENPI_CAMERAS
from autohorizon_ros.training.demonstrations import demonstrate

UNSEEN = range(100_000, 100_016)  # demonstrations beyond those of any training run


def main(checkpoint: Path) -> None:
    policy = load_policy(checkpoint)
    examples = [example for index in UNSEEN for example in demonstrate(index, policy.sizes.image)]
    chunks = [
        policy.infer(
            dict(zip(OPENPI_CAMERAS, e.images, strict=True)), e.state, e.prompt, seed=seed, selector="attention"
        )
        for seed, e in enumerate(examples)
    ]
    attention = np.array([chunk.attention for chunk in chunks])
    print(f"{len(chunks)} observations; {attention.sum(axis=2).mean():.0%} of the attention is on actions")
    rows = attention / attention.sum(axis=2, keepdims=True)
    entropy = -(rows * np.log(rows)).sum(axis=2) / np.log(rows.shape[1])
    print(f"row entropy: {entropy.mean():.2f} of the uniform row's")
    centres = (rows @ np.arange(rows.shape[1])).mean(axis=0)
    print("mean centre of rows 0, 1, 2, 10, 25, 40, 49:", centres[[0, 1, 2, 10, 25, 40, 49]].round(1))
    for stitching in ("code", "paper"):
        horizons = [soft_pointer(matrix, stitching=stitching) for matrix in attention]
        for count in ("forward", "backward", "steps"):
            values = [getattr(horizon, count) for horizon in horizons]
            common = Counter(values).most_common(3)
            print(f"{stitching} {count}: 5%, 50%, 95% at {np.percentile(values, [5, 50, 95])}; most often {common}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else BUNDLED / "plain")
