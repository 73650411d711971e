"""`autohorizon train`."""

from pathlib import Path

from autohorizon_ros.commands import Options, Outcome
from autohorizon_ros.training.recipe import Recipe
from autohorizon_ros.training.train import train


def main(options: Options) -> Outcome:
    out = options.pop("out", Path("runs/train")).expanduser().absolute()
    checkpoints = [str(path) for path in train(out, Recipe.parse(options, "options"))]
    return Outcome("\n".join(f"checkpoint: {path}" for path in checkpoints), {"checkpoints": checkpoints})
