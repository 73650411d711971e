"""Where a checkpoint is: here, on Hugging Face, or behind a server."""

import re
from os import PathLike
from pathlib import Path

from autohorizon_ros.errors import InputError

HUB = "hf://"
HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)((?:/\w[\w.-]*)*)/?(?:@([\w.-]+))?")  # repository, folder, revision


def is_server(name: str) -> bool:
    return name.startswith(("ws://", "wss://"))


def address(name: str | PathLike[str]) -> str:
    """An absolute path, or hf://NAME. A name is the Hub's only if nothing here begins like it."""
    text = str(name)
    if text.startswith("gs://"):
        raise InputError(f"{text}: give the folder to which openpi has downloaded it, under ~/.cache/openpi")
    if text.startswith(HUB) and not HUB_NAME.fullmatch(text.removeprefix(HUB)):
        raise InputError(f"{text} is not of the form hf://OWNER/NAME[/FOLDER][@REVISION]")
    if isinstance(name, str) and HUB_NAME.fullmatch(text) and not Path(text.partition("/")[0]).exists():
        return HUB + text
    return text if text.startswith(HUB) else str(Path(name).expanduser().absolute())
