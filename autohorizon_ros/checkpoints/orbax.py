"""The Orbax parameters of an openpi checkpoint, with any LoRA merged."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorstore
from numpy.typing import NDArray

from autohorizon_ros.checkpoints.torch_files import reading
from autohorizon_ros.errors import InputError
from autohorizon_ros.model.layout import Sizes, require_same


class OrbaxParameters:
    """Opening reads only the shapes. tensorstore needs none of Orbax's pins, and reads one tensor at a time."""

    def __init__(self, folder: Path, lora_scales: tuple[float, float] = (1.0, 1.0)) -> None:
        """`lora_scales` are alpha / rank for the backbone and the expert, which is 1 in all of openpi's variants."""
        self._folder, self._lora_scales = folder.resolve(), lora_scales
        with reading(self._folder):
            metadata = json.loads((self._folder / "_METADATA").read_bytes())
            store = {"driver": "ocdbt", "base": {"driver": "file", "path": f"{self._folder}/"}}
            driver = "zarr3" if metadata.get("use_zarr3") else "zarr"
            context = tensorstore.Context()
            opening = {}
            for leaf in metadata["tree_metadata"].values():
                keys = [part["key"] for part in leaf["key_metadata"]]
                spec = {"driver": driver, "kvstore": {**store, "path": ".".join(keys)}}
                name = "/".join(keys).removeprefix("params/").removesuffix("/value")
                opening[name] = tensorstore.open(spec, read=True, context=context)
            self._tensors = {name: future.result() for name, future in opening.items()}
        shapes = {name: tuple(tensor.shape) for name, tensor in self._tensors.items()}
        try:
            self.sizes = Sizes.of({name: shape for name, shape in shapes.items() if not re.search("lora_[ab]$", name)})
            expected = self.sizes.shapes()
            for name, (*stack, rows, columns) in ((n, s) for n, s in self.sizes.shapes().items() if len(s) > 2):
                if (rank := shapes.get(_lora(name, "a"), (0,))[-1]) > 0:
                    expected |= {_lora(name, "a"): (*stack, rows, rank), _lora(name, "b"): (*stack, rank, columns)}
            require_same("shapes", set(shapes.items()), set(expected.items()))
        except InputError as error:
            raise InputError(f"{self._folder}: {error}") from error

    def reader(self, dtype: str) -> Callable[[str], Any]:
        return lambda name: self._merged(name, dtype) if _lora(name, "a") in self._tensors else self._read(name, dtype)

    def _read(self, name: str, dtype: str) -> NDArray[Any]:
        with reading(self._folder):
            return np.asarray(self._tensors[name].astype(tensorstore.dtype(dtype)).read().result())

    def _merged(self, name: str, dtype: str) -> Iterator[NDArray[Any]]:
        # openpi scales only the attention's adapters.
        scale = self._lora_scales["_1/" in name] if "/attn/" in name else 1.0
        factors = (self._read(_lora(name, part), "float32") for part in "ab")
        for weights, a, b in zip(self._read(name, dtype), *factors, strict=True):
            if "attn_vec" in name:  # openpi's einsum sums over the heads between the two factors
                b = b.sum(axis=0)
            weights[...] = scale * (a @ b) + weights
            yield weights


def _lora(name: str, part: str) -> str:
    return f"{name.removesuffix('w')}lora_{part}" if name.endswith("/w") else f"{name}_lora_{part}"
