"""PyTorch's two kinds of file, read one tensor at a time and without torch."""

import collections
import io
import math
import pickle
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from autohorizon_ros.errors import InputError

STORAGES = {"FloatStorage": np.float32, "BFloat16Storage": ml_dtypes.bfloat16, "HalfStorage": np.float16}
MAX_INDEX_BYTES = 16 << 20


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # a damaged file can make a parser raise anything
        cause = str(error).partition(" [")[0]  # tensorstore appends its source locations
        raise InputError(f"{path} is damaged or incomplete: {cause}") from error


class Safetensors:
    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path), safe_open(path, "numpy") as file:
            self.shapes = {name: tuple(file.get_slice(name).get_shape()) for name in file.keys()}  # noqa: SIM118

    def read(self, name: str) -> NDArray[Any]:
        # The file is mapped while it is open, and all that has been read from it counts as our memory.
        with reading(self.path), safe_open(self.path, "numpy") as file:
            return np.asarray(file.get_tensor(name))


class Stored(NamedTuple):
    storage: tuple[str, str]  # its type, and its file in the archive
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class Index(pickle.Unpickler):
    """Reads where the tensors are. The file can name nothing but a map and tensors, so it runs no code."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return collections.OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda *arguments: Stored(*arguments[:4])
        if module == "torch" and name in STORAGES:
            return name
        raise InputError(f"it refers to {module}.{name}, and we run no pickled code; save only the state_dict")

    def persistent_load(self, pid: Any) -> tuple[str, str]:
        return pid[1], pid[2]


class StateDict:
    """What torch.save writes: a zip archive of raw tensors, with a pickled index."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path), zipfile.ZipFile(path) as archive:
            (index,) = (name for name in archive.namelist() if name.endswith("/data.pkl"))
            self._folder = index.removesuffix("data.pkl") + "data/"
            try:
                with archive.open(index) as file:
                    self._tensors = dict(Index(io.BytesIO(file.read(MAX_INDEX_BYTES))).load())
            except InputError as error:
                raise InputError(f"{path}: {error}") from error
            self.shapes = {name: tuple(tensor.shape) for name, tensor in self._tensors.items()}

    def read(self, name: str) -> NDArray[Any]:
        (kind, key), offset, shape, strides = self._tensors[name]
        with reading(self.path), zipfile.ZipFile(self.path) as archive, archive.open(self._folder + key) as file:
            tensor = np.empty(math.prod(shape), STORAGES[kind])
            data = tensor.view(np.uint8)
            file.seek(offset * tensor.itemsize)
            for piece in np.array_split(data, len(data) // (16 << 20) + 1):
                piece[:] = np.frombuffer(file.read(len(piece)), np.uint8)
            return np.ndarray(shape, tensor.dtype, data, strides=[stride * tensor.itemsize for stride in strides])
