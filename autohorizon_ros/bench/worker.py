"""One contestant in a process of its own, so that its memory and its compilations are its alone.

`python -m autohorizon_ros.bench.worker ROLE WORKLOAD_JSON` prints its figures as JSON.
"""

import json
import resource
import sys
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from autohorizon_ros.bench import ours
from autohorizon_ros.bench.floor import floor
from autohorizon_ros.bench.workload import Call, Observation, Workload
from autohorizon_ros.errors import report_errors
from autohorizon_ros.model.engine import keep_compiled_programs

COMPILING = ("jaxpr_trace_duration", "jaxpr_to_mlir_module_duration", "backend_compile_duration")
SECONDS = 10.0  # of calls of each kind, unless their number is given
LEAST_CALLS, MOST_CALLS = 3, 200


class Compilations:
    """Tracing and lowering count too, although no cache saves them."""

    def __init__(self) -> None:
        self._spans: list[tuple[float, float]] = []
        self.events: Counter[str] = Counter()
        jax.monitoring.register_event_time_span_listener(self._on_event)

    @property
    def seconds(self) -> float:
        total = reached = 0.0
        for start, end in sorted(self._spans):  # a trace contains the traces of what it calls
            total, reached = total + max(end - max(start, reached), 0), max(reached, end)
        return total

    def _on_event(self, event: str, start_time: float, end_time: float, **_: Any) -> None:
        if (name := event.rpartition("/")[2]) in COMPILING:
            self._spans.append((start_time, end_time))
            self.events[name] += 1


def measure(role: str, workload: Workload) -> dict[str, Any]:
    length, compilations = ours.counter_of(workload), Compilations()

    def observation(index: int, of: Workload = workload) -> Observation:
        return of.observation(index, length)

    first = observation(0)
    figures: dict[str, Any] = {"device": jax.devices()[0].device_kind, "jax": jax.__version__}
    figures["tokens"] = length(first.prompt, first.state)
    if role == "floor":
        return floor(workload)
    if role == "stock":
        from autohorizon_ros.bench import stock

        calls = {"stock": stock.call(workload)}
        figures["actions"] = calls["stock"](first).tolist()
    else:
        keep_compiled_programs()
        plain, mixture = ours.policies(workload, "float32" if role == "float32" else "bfloat16")
        calls = ours.calls(plain, mixture)
        figures["actions"] = calls["attention"](first).tolist()
        if role == "float32":
            return figures
        plain.compile_for(plain.codec.encode(first.images, first.state, first.prompt, None))
        calls["guided"](first)
        figures["compile_seconds"] = compilations.seconds  # all that a node needs for autohorizon_rtc
        if role == "again":
            return figures
        calls["mixture"](first)
    compilations.events.clear()
    figures["ms"] = _time(calls, observation, workload.calls)
    figures["peak_gib"] = _peak_bytes() / 2**30
    for tokens in (40, 110, 200) if role == "ours" else ():
        calls["guided"](observation(tokens, workload.model_copy(update={"tokens": tokens})))
    return figures | {"recompilations": compilations.events[COMPILING[-1]]}


def _time(calls: Mapping[str, Call], observation: Any, count: int | None) -> dict[str, dict[str, float]]:
    """The kinds of call take turns, so that a drift of the machine meets them all."""
    rounds: list[list[float]] = []
    while len(rounds) < (count or MOST_CALLS):
        seen, seconds = observation(len(rounds) + 1), []
        for call in calls.values():
            started = time.perf_counter()
            call(seen)
            seconds.append(time.perf_counter() - started)
        rounds.append(seconds)
        if not count and len(rounds) >= LEAST_CALLS and np.sum(rounds) > SECONDS * len(calls):
            break
    return {
        name: {"median": np.median(ms), "p99": np.quantile(ms, 0.99), "calls": len(ms)}
        for name, ms in zip(calls, 1000 * np.transpose(rounds), strict=True)
    }


def _peak_bytes() -> int:
    """On the accelerator, or else of the process."""
    statistics = jax.devices()[0].memory_stats() or {}
    return int(statistics.get("peak_bytes_in_use") or 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def main() -> int:
    print(json.dumps(measure(sys.argv[1], Workload.model_validate_json(sys.argv[2]))))
    return 0


if __name__ == "__main__":
    sys.exit(report_errors(main))
