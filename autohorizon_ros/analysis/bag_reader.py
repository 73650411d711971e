"""Reads any rosbag2 bag, even one whose recorder was killed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader
from numpy.typing import NDArray
from rosbags.rosbag2 import Reader

from autohorizon_ros.analysis.bag_types import message_types
from autohorizon_ros.errors import InputError

MCAP_MAGIC = b"\x89MCAP0\r\n"  # at both ends of a whole file
MAX_RECORD = 1 << 30  # bytes; a damaged length must not exhaust the memory


class EmptyBag(InputError):
    pass


class Entry(NamedTuple):
    topic: str
    time: float  # s, at which it was recorded
    data: bytes


class Bag:
    def __init__(self, path: Path) -> None:
        """`path` is the bag's folder, or one of its files."""
        self.path = path = path.parent if path.name == "metadata.yaml" else path
        if not path.exists():
            raise InputError(f"there is no bag at {path}")
        files = files_of(path)
        if not files:
            raise InputError(f"{path} is not a ROS 2 bag: there is no .mcap or .db3 file")
        self.types: dict[str, str] = {}  # by topic
        self.counts: Counter[str] = Counter()
        self.end = 0.0  # s, of the last message
        self.damage = ""  # what users should be told of it
        with self._reading():
            unclosed = path.is_dir() and not (path / "metadata.yaml").exists()
            if unclosed or any(map(_is_cut_short, files)):
                self._parts = files
                self.damage = (
                    f"{path} {'was never closed' if unclosed else 'is cut short'}; it is read as far as it goes"
                )
            else:
                self._parts = [path]
            for part in self._parts:
                self._survey(part)
        if not self.counts.total():
            raise EmptyBag(f"the bag {path} is empty{', and was never closed' if self.damage else ''}")

    def topics(self, *type_names: str) -> list[str]:
        """Those that have messages of these types, such as `JointState`."""
        return [t for t, kind in self.types.items() if kind.rpartition("/")[2] in type_names and self.counts[t]]

    def entries(self, topics: Collection[str]) -> Iterator[Entry]:
        with self._reading():
            for part in self._parts if topics else ():
                if _is_cut_short(part):
                    yield from (entry for entry in self._salvage(part) if entry.topic in topics)
                    continue
                with Reader(part) as reader:
                    wanted = [connection for connection in reader.connections if connection.topic in topics]
                    for connection, nanoseconds, data in reader.messages(wanted) if wanted else ():
                        yield Entry(connection.topic, nanoseconds / 1e9, data)

    def decode(self, entry: Entry) -> Any:
        """Its arrays are views of the entry's data."""
        try:
            return message_types().deserialize_cdr(entry.data, self.types[entry.topic])
        except Exception as error:  # the generated decoders raise whatever the bytes lead them to
            raise InputError(f"the bag {self.path} is damaged: a message on {entry.topic} cannot be decoded") from error

    def messages(self, *type_names: str) -> Iterator[Any]:
        return map(self.decode, self.entries(self.topics(*type_names)))

    def _survey(self, part: Path) -> None:
        if _is_cut_short(part):
            for entry in self._salvage(part):
                self.counts[entry.topic] += 1
                self.end = max(self.end, entry.time)
            return
        with Reader(part) as reader:
            self.end = max(self.end, reader.end_time / 1e9)
            for connection in reader.connections:
                self.types[connection.topic] = connection.msgtype
                self.counts[connection.topic] += connection.msgcount

    def _salvage(self, file: Path) -> Iterator[Entry]:
        """Without its index, a file is read from the front, up to the record that was being written."""
        schemas, channels = defaultdict[int, str](str), dict[int, str]()
        with file.open("rb") as stream:
            try:
                for record in StreamReader(stream, validate_crcs=True, record_size_limit=MAX_RECORD).records:
                    if isinstance(record, Message):
                        yield Entry(channels[record.channel_id], record.log_time / 1e9, record.data)
                    elif isinstance(record, Channel):
                        channels[record.id], self.types[record.topic] = record.topic, schemas[record.schema_id]
                    elif isinstance(record, Schema):
                        schemas[record.id] = record.name
            except Exception:  # what a half-written record raises depends on where it ends
                if stream.read(1):
                    raise

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError):
            raise
        except Exception as error:  # a damaged file can make a parser raise anything
            cause = " ".join(str(error).split())[:200] or type(error).__name__
            raise InputError(f"the bag {self.path} is damaged: {cause}") from error


def files_of(path: Path) -> list[Path]:
    """In the order in which rosbag2 numbers them."""
    files = [
        file for file in (path.iterdir() if path.is_dir() else [path]) if {".mcap", ".db3"} & set(file.suffixes[-2:])
    ]
    return sorted(
        (file for file in files if not file.name.startswith("._")), key=lambda file: (len(file.name), file.name)
    )


def bags_in(folder: Path) -> list[Path]:
    return sorted(child for child in folder.iterdir() if child.is_dir() and files_of(child))


def read_messages(path: Path, type_name: str) -> list[Any]:
    return list(Bag(path).messages(type_name))


def pictures_of(observation: Any) -> dict[str, NDArray[np.uint8]]:
    """By camera key."""
    pictures = (image.data.reshape(image.height, image.width, 3) for image in observation.images)
    return dict(zip(observation.camera_keys, pictures, strict=True))


def _is_cut_short(file: Path) -> bool:
    if file.suffix != ".mcap" or file.is_dir():
        return False
    with file.open("rb") as stream:
        stream.seek(max(file.stat().st_size - len(MCAP_MAGIC), 0))
        return stream.read() != MCAP_MAGIC
