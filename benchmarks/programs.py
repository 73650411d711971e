"""What can be known of the GPU's programs without one, and what capturing the attention costs.

python benchmarks/programs.py
"""

import re
import time
from collections import Counter
from functools import partial
from typing import Any
from unittest.mock import patch

import jax
import numpy as np

from autohorizon_ros.bench import ours
from autohorizon_ros.bench.workload import Workload
from autohorizon_ros.horizon import soft_pointer
from autohorizon_ros.model import engine

ROUNDS = 15


def main() -> None:
    workload = Workload()
    seen = workload.observation(0, ours.counter_of(workload))
    calls, given = ours.calls(*ours.policies(workload, "bfloat16")), dict[str, tuple[Any, Any]]()

    def spy(label: str, program: Any, *arguments: Any) -> Any:
        given[label] = program, arguments
        return program(*arguments)

    for kind in ("attention", "guided", "mixture"):
        labels = {"_encode_images": "images", "_encode_prefix": "prefix", "_denoise": f"denoising, {kind}"}
        with patch.multiple(
            engine, **{name: partial(spy, label, getattr(engine, name)) for name, label in labels.items()}
        ):  # type: ignore[call-overload]
            calls[kind](seen)
    started = time.perf_counter()
    calls["attention"](seen)
    whole = time.perf_counter() - started

    program, arguments = given["denoising, attention"]
    blind = jax.jit(lambda *a: program(*a)[0], static_argnums=(6, 7))  # the compiler drops the attention
    attention, seconds = np.asarray(program(*arguments)[1].attention), np.zeros((ROUNDS + 1, 3))
    for row in seconds:
        for column, run in enumerate(
            (partial(program, *arguments), partial(blind, *arguments), partial(soft_pointer, attention))
        ):
            started = time.perf_counter()
            jax.block_until_ready(run())
            row[column] = time.perf_counter() - started
    capture, selector = np.median(seconds[1:, 0] - seconds[1:, 1]), np.median(seconds[1:, 2])
    print(
        f"of a call's {whole * 1e3:.0f} ms, capture takes {capture / whole:.2%} and the selector {selector / whole:.3%}"
    )

    jax.clear_caches()
    with patch.object(jax, "default_backend", return_value="gpu"):
        for label, (program, arguments) in given.items():
            module = program.trace(*arguments).lower(lowering_platforms=("cuda",)).as_text()
            counts = inlined(module)
            hosts = sum(counts[name] for name in ("custom_call", "infeed", "outfeed", "send", "recv"))
            print(f"{label}: {counts['dot_general']} products, {counts['while']} loops, {hosts} calls to the host")


def inlined(module: str) -> Counter[str]:
    """The operations of a StableHLO module's main function, with those of each call."""
    bodies = dict(re.findall(r"func\.func \w+ @\"?([\w<>]+)(.*?)(?=func\.func |\Z)", module, re.DOTALL))

    def count(name: str) -> Counter[str]:
        own = Counter(re.findall(r"stablehlo\.(\w+)", bodies[name]))
        return sum(map(count, re.findall(r"call @\"?([\w<>]+)", re.sub("custom_call", "", bodies[name]))), own)

    return count("main")


if __name__ == "__main__":
    main()
