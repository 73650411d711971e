"""Our policy on a workload."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from autohorizon_ros.bench.workload import RELATIVE, STATISTICS, TINY, TOKENIZER, Call, Observation, Workload
from autohorizon_ros.checkpoints.statistics import openpi_scaling
from autohorizon_ros.checkpoints.tokenizers import Tokenizer
from autohorizon_ros.model.engine import Engine, arranged
from autohorizon_ros.model.weights import Weights
from autohorizon_ros.policy.images import letterbox
from autohorizon_ros.policy.local import DENOISING_STEPS, Policy
from autohorizon_ros.policy.source import Description
from autohorizon_ros.policy.transforms import ActionCoding, PromptCoding, StandardCodec
from autohorizon_ros.settings.policy import OPENPI_CAMERAS
from autohorizon_ros.settings.resolution import Resolution

BRANCHES = 10


def codec_of(workload: Workload) -> StandardCodec:
    sizes = workload.sizes
    scaling = openpi_scaling(STATISTICS, z_score=sizes.pi0)
    prompts = PromptCoding(Tokenizer(TOKENIZER, TINY["vocabulary"]), None if sizes.pi0 else scaling)
    resize, actions = partial(letterbox, size=sizes.image), ActionCoding(scaling, np.array(RELATIVE))
    return StandardCodec(OPENPI_CAMERAS, {}, resize, scaling, prompts, actions, workload.max_tokens)


def counter_of(workload: Workload) -> Callable[[str, NDArray[np.float64]], int]:
    """Counts the tokens of a prompt with its state."""
    prompts = codec_of(workload).prompts
    return lambda prompt, state: len(prompts.encode(prompt, state))


def policies(workload: Workload, dtype: str) -> tuple[Policy, Policy]:
    """A plain one and a Mixture of Horizons, which share their weights."""
    sizes, codec = workload.sizes, codec_of(workload)

    def read() -> Weights:
        return arranged(lambda name: workload.tensor(name).astype(dtype, copy=False), sizes)

    def policy(engine: Engine, mixture: tuple[int, ...]) -> Policy:
        resolution, description = Resolution(), Description(name="random", kind=workload.model, sampling_modes=[])
        resolution.override("the workload", horizon=workload.rows, mixture=mixture)
        return Policy(engine, codec, sizes, DENOISING_STEPS, description, resolution)

    horizons = tuple(workload.rows * (branch + 1) // BRANCHES for branch in range(BRANCHES))
    plain = Engine(read, (workload.rows,), workload.max_tokens, None)
    return policy(plain, ()), policy(Engine(lambda: plain.weights, horizons, workload.max_tokens, None), horizons)


def calls(plain: Policy, mixture: Policy) -> dict[str, Call]:
    def call(policy: Policy, selector: str | None, guided: bool) -> Call:
        def infer(seen: Observation) -> np.ndarray:
            delay = int(abs(seen.state[0]) * len(seen.noise) / 3)  # any, since none may recompile
            old = np.tile(seen.state, (len(seen.noise) // 2 + delay, 1)) if guided else None
            options = {"noise": seen.noise, "selector": selector, "previous": old, "delay": delay}
            return policy.infer(seen.images, seen.state, seen.prompt, **options).actions  # type: ignore[arg-type]

        return infer

    return {
        "plain": call(plain, None, guided=False),
        "attention": call(plain, "attention", guided=False),
        "guided": call(plain, "attention", guided=True),
        "mixture": call(mixture, "consensus", guided=False),
    }
