"""Pictures side by side, pixel for pixel, each under its label."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

CELL = 232  # pixels, at least: room for a label
MARGIN = 8
HEADING = 24


def save_contact_sheet(file: Path, pictures: Mapping[str, NDArray[np.uint8]]) -> None:
    height, width = np.max([picture.shape[:2] for picture in pictures.values()], axis=0).tolist()
    cell = max(width + MARGIN, CELL)
    sheet = Image.new("RGB", (MARGIN + cell * len(pictures), HEADING + height + MARGIN), "white")
    for index, (label, picture) in enumerate(pictures.items()):
        ImageDraw.Draw(sheet).text((MARGIN + cell * index, 5), label, fill="black", font_size=13)
        sheet.paste(Image.fromarray(picture), (MARGIN + cell * index, HEADING))
    file.parent.mkdir(parents=True, exist_ok=True)
    sheet.save(file)
