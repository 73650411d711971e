"""The names and shapes of the tensors in an openpi checkpoint of π0.5 or π0."""

from collections.abc import Mapping, Set
from dataclasses import dataclass

from autohorizon_ros.errors import InputError

Shapes = Mapping[str, tuple[int, ...]]

IMG = "PaliGemma/img"
IMG_BLOCK = f"{IMG}/Transformer/encoderblock"
IMG_ATTENTION = f"{IMG_BLOCK}/MultiHeadDotProductAttention_0"
LLM = "PaliGemma/llm"
LLM_BLOCK = f"{LLM}/layers"
EMBEDDING = f"{LLM}/embedder/input_embedding"
GATE = "gate_out_proj"
STATE = "state_proj"  # only π0 has it


@dataclass(frozen=True)
class Sizes:
    """Every dimension of a model. The defaults are those of the full-size π0.5."""

    image: int = 224
    patch: int = 14
    vision_depth: int = 27
    vision_width: int = 1152
    vision_heads: int = 16
    vision_mlp: int = 4304
    vocabulary: int = 257_152
    depth: int = 18
    heads: int = 8
    head_size: int = 256
    backbone_width: int = 2048
    backbone_mlp: int = 16_384
    expert_width: int = 1024
    expert_mlp: int = 4096
    action_width: int = 32
    gated: bool = False  # has the gate of Mixture of Horizons
    pi0: bool = False

    @classmethod
    def of(cls, shapes: Shapes) -> "Sizes":
        """Read the sizes off a checkpoint's tensors, which must be exactly those of a π0.5 or a π0."""
        gated, pi0 = f"{GATE}/kernel" in shapes, f"{STATE}/kernel" in shapes
        full_size = cls(gated=gated, pi0=pi0).shapes()
        require_same("names", set(shapes), set(full_size))
        require_same("ranks", *({(k, len(v)) for k, v in s.items()} for s in (shapes, full_size)))
        patch, _, _, vision_width = shapes[f"{IMG}/embedding/kernel"]
        vision_depth, vision_heads, _ = shapes[f"{IMG_ATTENTION}/key/bias"]
        depth, heads, backbone_width, head_size = shapes[f"{LLM_BLOCK}/attn/q_einsum/w"]
        action_width, expert_width = shapes["action_in_proj/kernel"]
        sizes = cls(
            image=patch * round(shapes[f"{IMG}/pos_embedding"][1] ** 0.5),
            patch=patch,
            vision_depth=vision_depth,
            vision_width=vision_width,
            vision_heads=vision_heads,
            vision_mlp=shapes[f"{IMG_BLOCK}/MlpBlock_0/Dense_0/bias"][1],
            vocabulary=shapes[EMBEDDING][0],
            depth=depth,
            heads=heads,
            head_size=head_size,
            backbone_width=backbone_width,
            backbone_mlp=shapes[f"{LLM_BLOCK}/mlp/linear"][1],
            expert_width=expert_width,
            expert_mlp=shapes[f"{LLM_BLOCK}/mlp_1/linear"][1],
            action_width=action_width,
            gated=gated,
            pi0=pi0,
        )
        require_same("shapes", set(shapes.items()), set(sizes.shapes().items()))
        return sizes

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of every tensor. Layers are stacked on the first axis, as openpi stores them."""
        shapes: dict[str, tuple[int, ...]] = {}

        def dense(name: str, inputs: tuple[int, ...], outputs: tuple[int, ...], *stack: int) -> None:
            shapes[f"{name}/kernel"] = (*stack, *inputs, *outputs)
            shapes[f"{name}/bias"] = (*stack, *outputs)

        def expert_norm(name: str, *stack: int) -> None:
            if self.pi0:
                shapes[f"{name}/scale"] = (*stack, self.expert_width)
            else:
                dense(f"{name}/Dense_0", (self.expert_width,), (3 * self.expert_width,), *stack)

        width, depth = self.vision_width, self.vision_depth
        per_head = (self.vision_heads, width // self.vision_heads)
        dense(f"{IMG}/embedding", (self.patch, self.patch, 3), (width,))
        shapes[f"{IMG}/pos_embedding"] = (1, (self.image // self.patch) ** 2, width)
        for part in ("scale", "bias"):
            shapes[f"{IMG_BLOCK}/LayerNorm_0/{part}"] = (depth, width)
            shapes[f"{IMG_BLOCK}/LayerNorm_1/{part}"] = (depth, width)
            shapes[f"{IMG}/Transformer/encoder_norm/{part}"] = (width,)
        for part in ("query", "key", "value"):
            dense(f"{IMG_ATTENTION}/{part}", (width,), per_head, depth)
        dense(f"{IMG_ATTENTION}/out", per_head, (width,), depth)
        dense(f"{IMG_BLOCK}/MlpBlock_0/Dense_0", (width,), (self.vision_mlp,), depth)
        dense(f"{IMG_BLOCK}/MlpBlock_0/Dense_1", (self.vision_mlp,), (width,), depth)
        dense(f"{IMG}/head", (width,), (self.backbone_width,))

        depth, expert = self.depth, self.expert_width
        for suffix, width, mlp in (("", self.backbone_width, self.backbone_mlp), ("_1", expert, self.expert_mlp)):
            shapes[f"{LLM_BLOCK}/attn/q_einsum{suffix}/w"] = (depth, self.heads, width, self.head_size)
            shapes[f"{LLM_BLOCK}/attn/kv_einsum{suffix}/w"] = (depth, 2, 1, width, self.head_size)
            shapes[f"{LLM_BLOCK}/attn/attn_vec_einsum{suffix}/w"] = (depth, self.heads, self.head_size, width)
            shapes[f"{LLM_BLOCK}/mlp{suffix}/gating_einsum"] = (depth, 2, width, mlp)
            shapes[f"{LLM_BLOCK}/mlp{suffix}/linear"] = (depth, mlp, width)
        for norm in ("pre_attention_norm", "pre_ffw_norm"):
            shapes[f"{LLM_BLOCK}/{norm}/scale"] = (depth, self.backbone_width)
            expert_norm(f"{LLM_BLOCK}/{norm}_1", depth)
        shapes[EMBEDDING] = (self.vocabulary, self.backbone_width)
        shapes[f"{LLM}/final_norm/scale"] = (self.backbone_width,)
        expert_norm(f"{LLM}/final_norm_1")
        if self.pi0:
            dense(STATE, (self.action_width,), (expert,))
            dense("action_time_mlp_in", (2 * expert,), (expert,))
            dense("action_time_mlp_out", (expert,), (expert,))
        else:
            dense("time_mlp_in", (expert,), (expert,))
            dense("time_mlp_out", (expert,), (expert,))
        dense("action_in_proj", (self.action_width,), (expert,))
        dense("action_out_proj", (expert,), (self.action_width,))
        if self.gated:
            dense(GATE, (expert,), (1,))
        return shapes


def require_same(what: str, found: Set[object], expected: Set[object]) -> None:
    if found == expected:
        return
    differences = {"missing": expected - found, "unexpected": found - expected}
    details = "; ".join(
        f"{len(items)} {kind}, such as {min(map(str, items))}" for kind, items in differences.items() if items
    )
    raise InputError(f"the tensors' {what} are not those of a π0.5 or π0: {details}")
