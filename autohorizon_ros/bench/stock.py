"""Stock openpi's JAX policy on a workload, with the transforms that its `create_trained_policy` would give it."""

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from typing import Any
from unittest.mock import MagicMock, patch

import jax
import numpy as np

from autohorizon_ros.bench.workload import RELATIVE, STATISTICS, TOKENIZER, Call, Observation, Workload
from autohorizon_ros.model.layout import GATE
from autohorizon_ros.policy.images import letterbox
from autohorizon_ros.settings.policy import OPENPI_CAMERAS

# openpi imports these, but its JAX policy uses none of them while it infers.
UNUSED = ["torch", "torch.nn", "torch.nn.functional", "transformers", "augmax", "openpi.models_pytorch"]
UNUSED += [
    "openpi.models.utils",
    "openpi.models.utils.fsq_tokenizer",
    "openpi.shared.download",
    "openpi.shared.normalize",
]


def call(workload: Workload) -> Call:
    _do_without_the_unused()
    from flax.traverse_util import unflatten_dict
    from openpi import transforms
    from openpi.models import gemma, pi0_config, siglip, tokenizer
    from openpi.policies.policy import Policy

    sizes, pi05 = workload.sizes, workload.model == "pi05"
    if workload.size == "tiny":
        widths = {
            "gemma_2b": (sizes.backbone_width, sizes.backbone_mlp),
            "gemma_300m": (sizes.expert_width, sizes.expert_mlp),
        }
        gemma.PALIGEMMA_VOCAB_SIZE = sizes.vocabulary
        gemma.get_config = lambda name: gemma.Config(
            widths[name][0], sizes.depth, widths[name][1], sizes.heads, 1, sizes.head_size
        )
        vision = {"width": sizes.vision_width, "depth": sizes.vision_depth, "mlp_dim": sizes.vision_mlp}
        siglip.decode_variant = lambda _: vision | {"num_heads": sizes.vision_heads, "patch_size": (sizes.patch,) * 2}
    parameters = {name: jax.device_put(workload.tensor(name)) for name in sizes.shapes() if not name.startswith(GATE)}
    model = pi0_config.Pi0Config(pi05=pi05, action_horizon=workload.rows).load(unflatten_dict(parameters, sep="/"))
    with patch.object(tokenizer.download, "maybe_download", return_value=TOKENIZER):
        tokens = tokenizer.PaligemmaTokenizer(workload.max_tokens)
    statistics = dict.fromkeys(["state", "actions"], type("NormStats", (), STATISTICS)())
    inputs = [
        transforms.DeltaActions(RELATIVE),
        transforms.Normalize(statistics, use_quantiles=pi05),
        transforms.ResizeImages(sizes.image, sizes.image),
        transforms.TokenizePrompt(tokens, discrete_state_input=pi05),
        transforms.PadStatesAndActions(sizes.action_width),
    ]
    outputs = [transforms.Unnormalize(statistics, use_quantiles=pi05), transforms.AbsoluteActions(RELATIVE)]
    policy = Policy(model, transforms=inputs, output_transforms=outputs)

    def infer(seen: Observation) -> Any:
        black = np.zeros((sizes.image, sizes.image, 3), np.uint8)
        message = {
            "image": {key: seen.images.get(key, black) for key in OPENPI_CAMERAS},
            "image_mask": {key: np.bool_(key in seen.images) for key in OPENPI_CAMERAS},
            "state": seen.state,
            "prompt": seen.prompt,
        }
        return policy.infer(message, noise=seen.noise)["actions"][:, : len(RELATIVE)]

    return infer


def _do_without_the_unused() -> None:
    importlib.import_module("openpi.shared")  # Python would skip the parent of a module that it already has
    for name in UNUSED:
        sys.modules[name] = MagicMock(Tensor=type("Tensor", (), {}), __spec__=ModuleSpec(name, None))
    if importlib.util.find_spec("openpi_client") is None:  # ours is the same rule, pixel for pixel
        client = sys.modules["openpi_client"] = MagicMock()
        client.base_policy.BasePolicy = object
        client.image_tools.resize_with_pad = lambda image, height, _: letterbox(image, height)
