"""Infers a bag's chunks again, from its observations and seeds."""

import dataclasses
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from autohorizon_ros.analysis.bag_reader import pictures_of
from autohorizon_ros.analysis.decoding import request_of
from autohorizon_ros.analysis.run import Exchange, Run
from autohorizon_ros.checkpoints.location import fingerprint, locate
from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.errors import InputError, unknown
from autohorizon_ros.policy.source import Source
from autohorizon_ros.settings import BUNDLED
from autohorizon_ros.settings.addresses import is_server
from autohorizon_ros.settings.policy import NO_FILE
from autohorizon_ros.settings.replay import ReplayArguments
from autohorizon_ros.wire.extension import Greeting
from autohorizon_ros.wire.sources import open_source

SELECTORS = {"attention": "autohorizon_custom", "consensus": "moh"}  # the strategies that have their options


def infer_again(arguments: ReplayArguments) -> dict[str, Any]:
    run, selector = Run(arguments.bag), _selector(arguments)
    answered = {e.request.id: e for e in run.exchanges if e.actions is not None}
    sources: dict[str, Source] = {}
    differences, notes = [], dict.fromkeys(filter(None, [run.bag.damage]))
    with ExitStack() as stack:
        observations = (o for o in run.bag.messages("Observation") if o.request.id in answered)
        for observation in tqdm(observations, "chunks", len(answered), disable=not sys.stderr.isatty()):
            exchange = answered[observation.request.id]
            recorded, info = run.policy_at(exchange.observed), run.info_at(exchange.observed)
            if info is None:
                raise InputError(f"{run.bag.path} has no policy_info, which says what the policy was")
            if (name := arguments.source or _find(info.checkpoint)) not in sources:
                sources[name] = stack.enter_context(closing(_open(name, arguments.policy, recorded)))
            notes |= dict.fromkeys(_notes(sources[name], recorded, info))
            strategy = Strategy.parse(observation.request.strategy)
            strategy = strategy if selector is None else dataclasses.replace(strategy, trust=selector)
            differences.append(
                _compare(sources[name], strategy, observation, exchange, info) | {"time": exchange.asked - run.start}
            )
    if not differences:
        raise InputError(f"{run.bag.path} has no chunk with its observation: a topic is missing, or nothing ran")
    worst = max(differences, key=lambda entry: entry["difference"])
    return {
        "chunks": len(differences),
        "max_difference": worst["difference"],
        "median_difference": float(np.median([entry["difference"] for entry in differences])),
        "worst": worst,
        "horizons_changed": sum(entry["horizon"] != entry["recorded_horizon"] for entry in differences),
        "checkpoints": list(sources),
        "notes": list(notes),
        "differences": differences,
    }


def _compare(source: Source, strategy: Strategy, observation: Any, exchange: Exchange, info: Any) -> dict[str, Any]:
    request, old = request_of(observation.request), exchange.actions
    assert old is not None
    source.require(strategy)
    source.require_joints(len(request.state))
    source.require_order(observation.request.joint_names)
    source.resolution.require(source.description.name, "cameras")
    if source.resolution.values.get("rate", info.rate) != info.rate:
        raise InputError(f"the bag's rows came at {info.rate:g} Hz, so this policy's cannot be compared with them")
    pictures = pictures_of(observation)
    by_camera = {name: pictures[key] for key, name in zip(info.camera_keys, info.camera_names, strict=True)}
    for name in set(source.resolution.values["cameras"].values()) - by_camera.keys():
        raise InputError(f"the bag does not have this policy's frames: {unknown('camera', name, by_camera)}")
    images = {key: by_camera[name] for key, name in source.resolution.values["cameras"].items()}
    chunk = source.answer(strategy, request, images, exchange.chunk.noise_seed)
    gaps = np.abs(chunk.actions[: len(old)] - old[: len(chunk.actions)])
    row, joint = np.unravel_index(gaps.argmax(), gaps.shape)
    return {
        "difference": float(gaps[row, joint]),
        "row": int(row),
        "joint": observation.request.joint_names[joint],
        "recorded_horizon": exchange.chunk.horizon.execution_steps,
        "horizon": chunk.horizon.steps if chunk.horizon else 0,
    }


def _selector(arguments: ReplayArguments) -> Any:
    if arguments.selector is None:
        return None
    if arguments.server:
        raise InputError("another selector needs the checkpoint, not a server")
    name, colon, options = arguments.selector.partition(":")
    if name not in SELECTORS:
        raise InputError(unknown("selector", name, SELECTORS))
    return Strategy.parse(SELECTORS[name] + colon + options).trust


def _find(name: str) -> str:
    """The bag's own checkpoint. A bag never makes us connect to anything or download it."""
    if is_server(name):
        raise InputError(f"the bag was recorded from the server {name}; give --server or --checkpoint")
    if Path(name).is_absolute() and Path(name).exists():
        return name
    if (bundled := BUNDLED / Path(name).name).exists() and Path(name).parent.name == BUNDLED.name:
        return str(bundled)  # they move with the package
    raise InputError(f"the bag's checkpoint, {name}, is not on this machine; give --checkpoint")


def _open(name: str, file: Path | None, recorded: Greeting | None) -> Source:
    """The same checkpoint gets the recorded settings, unless the user gives a policy file."""
    if file or recorded is None or is_server(name) or fingerprint(locate(name)) != recorded.description.fingerprint:
        return open_source(name, file)
    if any("openpi config" in place for place in recorded.sources.values()):
        raise InputError("the bag was recorded with an openpi config's transforms; serve it so, and give --server")
    settings = {key: value for key, value in recorded.settings.items() if key != "tokenizer" or Path(value).exists()}
    return open_source(name, NO_FILE, **settings)


def _notes(source: Source, recorded: Greeting | None, info: Any) -> Iterator[str]:
    described = source.description
    if recorded and recorded.description.fingerprint != described.fingerprint:
        yield f"{described.name} is not the checkpoint that was recorded"
    if not (info.device and described.device):
        yield "a server that is not ours takes no seed, so its noise differs"
    elif info.device != described.device:
        yield f"the bag was recorded on {info.device}, and this is {described.device}"
    if (info.image_size, info.resize_rule) != (described.image_size, described.resize_rule):
        yield "the bag's frames were resized for another policy"
