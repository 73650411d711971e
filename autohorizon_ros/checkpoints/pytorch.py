"""The tensors of openpi's PyTorch model, which LeRobot and Mixture of Horizons share, as those of its JAX model."""

import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.checkpoints.torch_files import Safetensors, StateDict
from autohorizon_ros.errors import InputError
from autohorizon_ros.model import layout
from autohorizon_ros.model.layout import IMG, IMG_ATTENTION, IMG_BLOCK, LLM, LLM_BLOCK, Shapes, Sizes

VISION = "paligemma.model.vision_tower.vision_model"
VISION_LAYER = f"{VISION}.encoder.layers.{{}}"
BACKBONE, EXPERT = "paligemma.model.language_model", "gemma_expert.model"
EMBEDDING, TIED_EMBEDDING = f"{BACKBONE}.embed_tokens.weight", "paligemma.lm_head.weight"
UNUSED = re.compile(r".*lm_head\.weight|gate_noise_layer\..*")  # the second is for training
VISION_HEADS = 16  # no shape shows it, and all these models have SigLIP So400m's

# From a module of the JAX model to its counterparts. {} stands for the layer.
MODULES = {
    f"{IMG}/embedding": f"{VISION}.embeddings.patch_embedding",
    IMG: f"{VISION}.embeddings.position_embedding",
    f"{IMG_BLOCK}/LayerNorm_0": f"{VISION_LAYER}.layer_norm1",
    f"{IMG_BLOCK}/LayerNorm_1": f"{VISION_LAYER}.layer_norm2",
    **{f"{IMG_ATTENTION}/{part}": f"{VISION_LAYER}.self_attn.{part[0]}_proj" for part in ("query", "key", "value")},
    f"{IMG_ATTENTION}/out": f"{VISION_LAYER}.self_attn.out_proj",
    f"{IMG_BLOCK}/MlpBlock_0/Dense_0": f"{VISION_LAYER}.mlp.fc1",
    f"{IMG_BLOCK}/MlpBlock_0/Dense_1": f"{VISION_LAYER}.mlp.fc2",
    f"{IMG}/Transformer/encoder_norm": f"{VISION}.post_layernorm",
    f"{IMG}/head": "paligemma.model.multi_modal_projector.linear",
    f"{LLM}/embedder": f"{BACKBONE}.embed_tokens",
}
GEMMA = {
    f"{LLM_BLOCK}/attn/q_einsum{{}}/w": ["layers.{}.self_attn.q_proj"],
    f"{LLM_BLOCK}/attn/kv_einsum{{}}/w": ["layers.{}.self_attn.k_proj", "layers.{}.self_attn.v_proj"],
    f"{LLM_BLOCK}/attn/attn_vec_einsum{{}}/w": ["layers.{}.self_attn.o_proj"],
    f"{LLM_BLOCK}/mlp{{}}/gating_einsum": ["layers.{}.mlp.gate_proj", "layers.{}.mlp.up_proj"],
    f"{LLM_BLOCK}/mlp{{}}/linear": ["layers.{}.mlp.down_proj"],
    f"{LLM_BLOCK}/pre_attention_norm{{}}": ["layers.{}.input_layernorm"],
    f"{LLM_BLOCK}/pre_ffw_norm{{}}": ["layers.{}.post_attention_layernorm"],
    f"{LLM}/final_norm{{}}": ["norm"],
}
STACKS = {
    name.format(suffix): [f"{stack}.{part}" for part in parts]
    for suffix, stack in (("", BACKBONE), ("_1", EXPERT))
    for name, parts in GEMMA.items()
}


class PyTorchParameters:
    def __init__(self, path: Path) -> None:
        self._file = StateDict(path) if path.suffix == ".pt" else Safetensors(path)
        self._names = {re.sub(r"^(model\.)?(paligemma_with_expert\.)?", "", name): name for name in self._file.shapes}
        if TIED_EMBEDDING in self._names:  # safetensors keeps only one of two tied tensors
            self._names.setdefault(EMBEDDING, self._names[TIED_EMBEDDING])
        shapes = {name: self._file.shapes[stored] for name, stored in self._names.items() if not UNUSED.fullmatch(name)}
        try:
            self.sizes = _sizes(shapes)
            self._shapes = self.sizes.shapes()
            expected = {
                (part, math.prod(shape) // len(parts))
                for name in self._shapes
                for parts, shape in self._layers(name)
                for part in parts
            }
            layout.require_same("names", set(shapes), {name for name, _ in expected})
            layout.require_same("sizes", {(name, math.prod(shape)) for name, shape in shapes.items()}, expected)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    def reader(self, dtype: str) -> Callable[[str], Any]:
        def layers(name: str) -> Iterator[NDArray[Any]]:
            for parts, shape in self._layers(name):
                tensors = [self._file.read(self._names[part]).astype(dtype, copy=False) for part in parts]
                yield _as_in_jax(name, tensors, shape)

        return lambda name: layers(name) if "{}" in counterparts(name)[0] else next(layers(name))

    def _layers(self, name: str) -> list[tuple[list[str], tuple[int, ...]]]:
        """For each layer of a JAX tensor, its parts here and its shape there."""
        parts, shape = counterparts(name), self._shapes[name]
        if "{}" not in parts[0]:
            return [(parts, shape)]
        return [([part.format(layer) for part in parts], shape[1:]) for layer in range(shape[0])]


def counterparts(name: str) -> list[str]:
    if name in STACKS:
        return [f"{part}.weight" for part in STACKS[name]]
    module, _, leaf = name.rpartition("/")
    if (norm := module.removesuffix("/Dense_0")) in STACKS:
        module = STACKS[norm][0] + (".dense" if norm != module else "")
    return [f"{MODULES.get(module, module)}.{'bias' if leaf == 'bias' else 'weight'}"]


def _as_in_jax(name: str, tensors: list[NDArray[Any]], shape: tuple[int, ...]) -> NDArray[Any]:
    """torch keeps a matrix as (outputs, inputs)."""
    tensor = tensors[0] if len(tensors) == 1 else np.stack(tensors)
    if tensor.ndim == 4:  # a convolution: (outputs, colours, height, width)
        tensor = tensor.transpose(2, 3, 1, 0)
    elif "q_einsum" in name:
        tensor = tensor.reshape(shape[0], -1, shape[1]).swapaxes(1, 2)
    elif tensor.ndim > 1 and not name.endswith("_embedding"):
        tensor = tensor.swapaxes(-1, -2)
    return tensor.reshape(shape)


def _sizes(shapes: Shapes) -> Sizes:
    def size(name: str, axis: int) -> int:
        if len(shapes.get(f"{name}.weight", ())) <= axis or not shapes[f"{name}.weight"][axis]:
            raise InputError(f"the tensors are not those of a π0.5 or π0: {name}.weight is missing or has another rank")
        return shapes[f"{name}.weight"][axis]

    def depth(stack: str) -> int:
        return len({name.removeprefix(stack).partition(".")[0] for name in shapes if name.startswith(stack)})

    patches, layer = MODULES[f"{IMG}/embedding"], f"{BACKBONE}.layers.0"
    head_size = size(f"{layer}.self_attn.k_proj", 0)
    return Sizes(
        image=size(patches, 2) * math.isqrt(size(MODULES[IMG], 0)),
        patch=size(patches, 2),
        vision_depth=depth(VISION_LAYER.format("")),
        vision_width=size(patches, 0),
        vision_heads=VISION_HEADS,
        vision_mlp=size(f"{VISION_LAYER.format(0)}.mlp.fc1", 0),
        vocabulary=size(f"{BACKBONE}.embed_tokens", 0),
        depth=depth(f"{BACKBONE}.layers."),
        heads=size(f"{layer}.self_attn.q_proj", 0) // head_size,
        head_size=head_size,
        backbone_width=size(f"{layer}.mlp.up_proj", 1),
        backbone_mlp=size(f"{layer}.mlp.up_proj", 0),
        expert_width=size("action_in_proj", 0),
        expert_mlp=size(f"{EXPERT}.layers.0.mlp.up_proj", 0),
        action_width=size("action_in_proj", 1),
        gated=f"{layout.GATE}.weight" in shapes,
        pi0=f"{layout.STATE}.weight" in shapes,
    )
