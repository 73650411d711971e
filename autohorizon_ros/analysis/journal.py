"""Finished episodes on disk, so that an interrupted evaluation loses none."""

import dataclasses
import json
import sqlite3
from pathlib import Path
from typing import Self

from autohorizon_ros.analysis.tally import Tally
from autohorizon_ros.errors import InputError


class Journal:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / "episodes.sqlite"
        try:
            self._database = sqlite3.connect(path, isolation_level=None)
            self._database.execute("CREATE TABLE IF NOT EXISTS episodes (key TEXT PRIMARY KEY, tally TEXT)")
        except sqlite3.DatabaseError as error:
            raise InputError(f"cannot resume from {path}: {error}") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def __contains__(self, key: str) -> bool:
        return self._database.execute("SELECT 1 FROM episodes WHERE key = ?", [key]).fetchone() is not None

    def __getitem__(self, key: str) -> Tally:
        (text,) = self._database.execute("SELECT tally FROM episodes WHERE key = ?", [key]).fetchone()
        return Tally(**json.loads(text))

    def __setitem__(self, key: str, tally: Tally) -> None:
        self._database.execute("REPLACE INTO episodes VALUES (?, ?)", [key, json.dumps(dataclasses.asdict(tally))])
