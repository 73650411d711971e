"""`autohorizon train`: from nothing to a checkpoint, resuming where an earlier run in the same folder stopped."""

import dataclasses
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax
import orbax.checkpoint as ocp
from numpy.typing import NDArray
from ruamel.yaml import YAML
from tqdm import tqdm

from autohorizon_ros.checkpoints.statistics import openpi_statistics
from autohorizon_ros.checkpoints.tokenizers import Tokenizer
from autohorizon_ros.errors import InputError
from autohorizon_ros.model.weights import Dense, Weights
from autohorizon_ros.policy.transforms import ActionCoding, PromptCoding
from autohorizon_ros.settings.policy import FILE_NAME, OPENPI_CAMERAS, PolicySettings
from autohorizon_ros.station.layout import CAMERAS
from autohorizon_ros.training import checkpoint, dataset, network
from autohorizon_ros.training.demonstrations import ROWS
from autohorizon_ros.training.network import SIZES
from autohorizon_ros.training.recipe import Recipe
from autohorizon_ros.training.teacher import RATE
from autohorizon_ros.training.tokenizer import bin_tokens, write_tokenizer

TOKENIZER = Path("tokenizer.model")
SETTINGS = PolicySettings(
    horizon=ROWS,
    rate=RATE,
    relative=((True,) * 6 + (False,)) * 2,
    state_in_prompt=True,
    cameras=dict(zip(OPENPI_CAMERAS, CAMERAS, strict=True)),
    tokenizer=TOKENIZER,
    max_tokens=80,
    dtype="float32",
)
SAVE_EVERY = 500  # steps


@dataclasses.dataclass(frozen=True)
class Stage:
    name: str
    horizons: tuple[int, ...]
    batch: int
    samples: int  # of noise, per example
    learning_rate: float


PLAIN = Stage("plain", (ROWS,), batch=32, samples=2, learning_rate=3e-3)
MIXTURE = Stage("moh", tuple(range(5, ROWS + 1, 5)), batch=24, samples=1, learning_rate=7e-4)


def train(out: Path, recipe: Recipe) -> list[Path]:
    """Returns the checkpoints: `out`/plain, and `out`/moh if the recipe goes on to a mixture."""
    work = _claim(out.resolve(), recipe)
    data = dataset.collect(work / "demonstrations.npz", recipe.demonstrations, SIZES.image)
    prompts, actions = _describe(out / PLAIN.name, data, SETTINGS)
    columns = dataset.encode(data, prompts, actions)
    weights = network.initial_weights(bin_tokens(out / PLAIN.name / TOKENIZER), np.random.default_rng(recipe.seed))
    weights = _fit(PLAIN, weights, columns, recipe.steps, recipe.seed, work)
    checkpoint.write_parameters(out / PLAIN.name, checkpoint.tensors_of(weights, SIZES))
    if not recipe.mixture_steps:
        return [out / PLAIN.name]

    _describe(out / MIXTURE.name, data, SETTINGS.model_copy(update={"mixture": MIXTURE.horizons}))
    gate = Dense(jax.numpy.zeros((SIZES.expert_width, 1)), jax.numpy.zeros(1))
    weights = weights._replace(expert=weights.expert._replace(gate=gate))
    weights = _fit(MIXTURE, weights, columns, recipe.mixture_steps, recipe.seed, work)
    tensors = checkpoint.tensors_of(weights, dataclasses.replace(SIZES, gated=True))
    checkpoint.write_parameters(out / MIXTURE.name, tensors)
    return [out / PLAIN.name, out / MIXTURE.name]


def _claim(out: Path, recipe: Recipe) -> Path:
    """The folder for work in progress. `out` must be new, or belong to this recipe, so that nothing is lost."""
    record = out / "work" / "recipe.json"
    if record.exists():
        earlier = Recipe.model_validate_json(record.read_bytes())
        # A plain policy may go on to become a mixture.
        if recipe != earlier.model_copy(update={"mixture_steps": earlier.mixture_steps or recipe.mixture_steps}):
            raise InputError(f"{out} holds a run with other settings ({earlier}); repeat them or use a new folder")
    elif out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} is neither empty nor an earlier training run; use a new folder")
    record.parent.mkdir(parents=True, exist_ok=True)
    record.write_text(recipe.model_dump_json())
    return record.parent


def _describe(
    folder: Path, data: dict[str, NDArray[Any]], settings: PolicySettings
) -> tuple[PromptCoding, ActionCoding]:
    """Write all of a checkpoint but its parameters, and read it back as inference will."""
    relative = np.array(settings.relative)
    offsets = data["actions"] - (data["state"] * relative)[:, None]
    checkpoint.write_statistics(folder, data["state"], offsets.reshape(-1, len(relative)))
    write_tokenizer(folder / TOKENIZER)
    yaml = YAML(typ="safe")
    yaml.dump(settings.model_dump(mode="json", exclude_defaults=True), folder / FILE_NAME)
    state, actions, _ = openpi_statistics(folder, None, len(relative), z_score=False)
    return PromptCoding(Tokenizer(folder / TOKENIZER, SIZES.vocabulary), state), ActionCoding(actions, relative)


def _optimiser(peak: float, steps: int) -> optax.GradientTransformation:
    def rate(step: jax.Array) -> jax.Array:  # a short warm-up, a plateau, and a long linear decay
        return peak * jax.numpy.minimum((step + 1) / 50, (1 - step / steps) / 0.7).clip(max=1)

    def hidden_matrices(weights: Weights) -> Any:
        def choose(x: jax.Array) -> Any:
            hidden = x.ndim == 2 and min(x.shape) > SIZES.action_width and len(x) != SIZES.vocabulary
            return optax.contrib.MuonDimensionNumbers() if hidden else None  # the rest get Adam

        return jax.tree.map(choose, weights)

    muon = optax.contrib.muon(
        rate, consistent_rms=0.2, weight_decay=0.02, adam_b2=0.99, muon_weight_dimension_numbers=hidden_matrices
    )
    return optax.chain(optax.clip_by_global_norm(1.0), muon)


def _fit(
    stage: Stage, weights: Weights, columns: tuple[NDArray[Any], ...], steps: int, seed: int, work: Path
) -> Weights:
    optimiser = _optimiser(stage.learning_rate, steps)

    @partial(jax.jit, donate_argnums=0)
    def update(state: Any, batch: network.Batch, step: int) -> tuple[Any, jax.Array]:
        weights, moments = state
        key = jax.random.fold_in(jax.random.key(seed), step)
        loss, gradient = jax.value_and_grad(network.loss)(weights, batch, key, stage.horizons, stage.samples)
        changes, moments = optimiser.update(gradient, moments, weights)
        return (optax.apply_updates(weights, changes), moments), loss

    state = (weights, optimiser.init(weights))
    with ocp.CheckpointManager(work / stage.name, options=ocp.CheckpointManagerOptions(max_to_keep=1)) as saved:
        done = saved.latest_step() or 0
        leaves, structure = jax.tree.flatten(state)
        if done:
            state = jax.tree.unflatten(structure, saved.restore(done, args=ocp.args.StandardRestore(leaves)))
        progress = tqdm(range(done + 1, steps + 1), f"training {stage.name}", steps, initial=done, mininterval=1)
        losses = []
        for step in progress:
            chosen = np.random.default_rng([seed, step]).integers(len(columns[0]), size=stage.batch)
            state, loss = update(state, tuple(column[chosen] for column in columns), step)
            losses.append(float(loss))
            progress.set_postfix(loss=f"{np.mean(losses[-200:]):.4f}", refresh=False)
            if step % SAVE_EVERY == 0 or step == steps:
                saved.save(step, args=ocp.args.StandardSave(jax.tree.leaves(state)))
    trained: Weights = jax.device_get(state[0])
    return trained
