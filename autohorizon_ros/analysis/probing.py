"""Tries a policy without a robot: what it is, what it answers, how fast, and which strategies that allows."""

import dataclasses
import statistics
import time
from pathlib import Path
from typing import Any

import numpy as np

from autohorizon_ros.analysis.bag_reader import Bag, pictures_of
from autohorizon_ros.analysis.decoding import request_of
from autohorizon_ros.control.exchange import PolicyTraits, Request
from autohorizon_ros.control.robot import Timing
from autohorizon_ros.control.schedule import Schedule, schedule_for
from autohorizon_ros.control.strategies import DEFAULT, STRATEGIES, Strategy
from autohorizon_ros.errors import InputError
from autohorizon_ros.policy.source import Images, Source
from autohorizon_ros.settings.arguments import Arguments
from autohorizon_ros.settings.station import StationSettings
from autohorizon_ros.wire.extension import HorizonBlock

WARM_CALLS = 5
ENOUGH_SECONDS = 2.0  # of warm calls, for a slow policy


def examine(source: Source, arguments: Arguments, bag: Path | None) -> dict[str, Any]:
    station, described = StationSettings.read(arguments.station), source.description
    if for_a_station := "station" in arguments.model_fields_set:
        source.require_joints(len(station.joints))
        source.require_order(list(station.joints))
    request, images = _recorded(bag) if bag else _synthetic(source, len(station.joints))
    request = dataclasses.replace(request, prompt=arguments.prompt or request.prompt)
    strategies = [Strategy.parse(text) for text in dict.fromkeys([arguments.strategy, *STRATEGIES])]
    shown = next(
        s for s in (strategies[0], *map(Strategy.parse, (DEFAULT, "fixed:steps=1"))) if not _refusal(source, s)
    )

    started = time.perf_counter()
    chunk = source.answer(shown, request, images, seed=0)
    first = time.perf_counter() - started
    source.learn_from(chunk)
    if for_a_station:
        source.require_joints(len(station.joints))
    latencies: dict[object, float] = {}

    def latency(strategy: Strategy) -> float:
        way = type(strategy.inpainting), getattr(strategy.inpainting, "denoising_steps", 0)
        if way not in latencies:
            asked = dataclasses.replace(request, previous=chunk.actions, delay=1) if strategy.inpainting else request
            latencies[way] = max(_warm_latency(source, strategy, asked, images), arguments.latency_ms / 1000)
        return latencies[way]

    def verdict(strategy: Strategy) -> dict[str, Any]:
        entry: dict[str, Any] = {"feasible": False, "latency_ms": None, "delay_steps": None, "reason": ""}
        try:
            source.require(strategy)
            entry["latency_ms"] = 1000 * latency(strategy)
            _judge(source, strategy, latency(strategy), station.timing, entry)
        except InputError as error:
            entry["reason"] = str(error).removeprefix(f"strategy {strategy.text} ")
        return entry

    verdicts = {strategy.text: verdict(strategy) for strategy in strategies}
    values = source.resolution.settings.model_dump(mode="json")
    return {
        **described.model_dump(include={"name", "kind", "device", "sampling_modes"}),
        "settings": {key: {"value": values[key], "source": place} for key, place in source.resolution.sources.items()},
        "observation": f"the first of {bag}" if bag else "synthetic",
        "shape": chunk.actions.shape,
        "finite": bool(np.isfinite(chunk.actions).all()),
        "horizon": chunk.horizon and HorizonBlock.of(chunk.horizon).model_dump(),
        "first_latency_ms": 1000 * first,
        "latency_ms": 1000 * latency(shown),
        "delay_steps": verdicts.get(shown.text, verdicts["fixed"])["delay_steps"],
        "strategies": verdicts,
    }


def _judge(source: Source, strategy: Strategy, latency: float, timing: Timing, entry: dict[str, Any]) -> None:
    settings, described = source.resolution.values, source.description
    if "rate" not in settings:
        raise InputError("the policy file gives no `rate`")
    entry["delay_steps"] = Schedule(settings["horizon"], settings["rate"], timing, latency).needed
    mixture = "consensus" in described.sampling_modes
    schedule_for(strategy, PolicyTraits(settings["horizon"], settings["rate"], 0, mixture, latency), timing)
    entry["feasible"] = True


def _refusal(source: Source, strategy: Strategy) -> str:
    try:
        source.require(strategy)
    except InputError as error:
        return str(error)
    return ""


def _warm_latency(source: Source, strategy: Strategy, request: Request, images: Images) -> float:
    seconds: list[float] = []  # the first call may compile
    while len(seconds) <= WARM_CALLS and sum(seconds[1:]) < ENOUGH_SECONDS:
        started = time.perf_counter()
        source.answer(strategy, request, images, seed=0)
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds[1:])


def _synthetic(source: Source, joints: int) -> tuple[Request, Images]:
    described = source.description
    source.resolution.require(described.name, *(() if described.camera_keys else ("cameras",)))
    cameras = source.resolution.settings.cameras or described.camera_keys
    return source.synthetic(list(cameras), described.state_width or joints)


def _recorded(bag: Path) -> tuple[Request, Images]:
    for observation in Bag(bag).messages("Observation"):
        request = request_of(observation.request)
        return dataclasses.replace(request, previous=request.previous[:0], delay=0), pictures_of(observation)
    raise InputError(f"the bag {bag} has no observation")
