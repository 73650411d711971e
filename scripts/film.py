"""Makes the README's film: one episode with two strategies side by side, at 200 ms of latency, in virtual time.

python scripts/film.py docs/demo.gif
"""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from autohorizon_ros.analysis.rollout import Rollout
from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.policy import load_policy
from autohorizon_ros.settings import BUNDLED
from autohorizon_ros.settings.station import SIMULATED_STATION, StationSettings
from autohorizon_ros.station.graphics import mujoco
from autohorizon_ros.station.layout import PERIOD
from autohorizon_ros.station.simulation import Simulation
from autohorizon_ros.station.tasks import TASKS

STRATEGIES = {"autohorizon": "#e08214", "autohorizon_rtc": "#1b9e77"}
SEED, LATENCY = 0, 0.2
WIDTH, HEIGHT, PLOT = 400, 250, 60  # pixels
EVERY = 6  # steps between two frames
FULL_SPEED = 2.2  # rad/s at the top of the plot


class Filmed(Simulation):
    def __init__(self) -> None:
        super().__init__()
        self.model.vis.global_.offwidth, self.model.vis.global_.offheight = 2 * WIDTH, 2 * HEIGHT
        self._film, self._view = mujoco.Renderer(self.model, 2 * HEIGHT, 2 * WIDTH), mujoco.MjvCamera()
        self._view.lookat, self._view.distance, self._view.azimuth, self._view.elevation = (
            [0.25, 0, 0.12],
            0.85,
            175,
            -32,
        )
        self.frames: list[Image.Image] = []
        self.speeds: list[float] = []

    def step(self, command: NDArray[np.float64]) -> None:
        if not len(self.speeds) % EVERY:
            self._film.update_scene(self.data, self._view)
            self.frames.append(Image.fromarray(self._film.render()).reduce(2))
        self.speeds.append(np.abs(self.velocities.reshape(2, 7)[:, :6]).max())
        super().step(command)


def main(out: Path) -> None:
    policy, station, takes = load_policy(BUNDLED / "plain"), StationSettings.read(SIMULATED_STATION), []
    for name in STRATEGIES:
        takes.append(filmed := Filmed())
        assert Rollout(filmed, station, policy, Strategy.parse(name), LATENCY, 0.0).run(TASKS["ball_in"], SEED).success
    longest, frames = max(len(take.speeds) for take in takes), []
    for step in range(0, longest + EVERY, EVERY):
        frame = Image.new("RGB", (2 * WIDTH + 8, HEIGHT + PLOT), "white")
        draw = ImageDraw.Draw(frame)
        for left, take, (name, colour) in zip((0, WIDTH + 8), takes, STRATEGIES.items(), strict=True):
            frame.paste(take.frames[min(step // EVERY, len(take.frames) - 1)], (left, 0))
            speeds = take.speeds[: step + 2]
            draw.text((left + 8, HEIGHT - 26), f"{name}   {len(speeds) * PERIOD:.1f} s", "white", font_size=17)
            draw.text((left + 2, HEIGHT + 2), "fastest joint's speed", "grey", font_size=11)
            curve = [
                (left + WIDTH * k / longest, HEIGHT + PLOT * (1 - v / FULL_SPEED) - 2) for k, v in enumerate(speeds)
            ]
            draw.line(curve, colour, 2)
        frames.append(frame)
    palette = frames[-1].quantize(64, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [round(1000 * EVERY * PERIOD)] * len(rest) + [2000]
    first.save(out, save_all=True, append_images=rest, duration=durations, loop=0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
