"""Says in plain words what went wrong in a run, worst first."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from autohorizon_ros import topics
from autohorizon_ros.analysis.metrics import figures_of
from autohorizon_ros.analysis.tally import Tally
from autohorizon_ros.control.states import LATCHED, State
from autohorizon_ros.control.strategies import STRATEGIES, Wait
from autohorizon_ros.report.course import STAGES, Course
from autohorizon_ros.report.strangeness import OFF_THE_PATH, Comparison, Outlier

LISTED = 5  # events of one kind
HOLDING, LIMITED, OVERRUN = 0.03, 0.25, 0.1  # shares worth a word
ROUGH_SEAMS = 2.5  # times the acceleration within chunks
LAGGING = 0.3  # rad
EXPECTED = {"JointState": "joint_states", "Observation": topics.OBSERVATION, "ActionChunk": topics.CHUNK}


def diagnose(course: Course, strange: list[Outlier] | None, comparison: Comparison | None) -> list[str]:
    run = course.run
    findings = [*_gaps(course), *_events(course)]
    by_strategy: dict[str, list[Tally]] = defaultdict(list)
    for episode in run.episodes:
        for first in run.exchanges_in(episode)[:1]:
            by_strategy[first.request.strategy].append(run.tally(episode))
    for strategy, tallies in by_strategy.items():
        findings += _motion(course, strategy, tallies)
    gap, joint, time = course.widest_gap(course.limited, course.measured)
    if gap > LAGGING:
        findings.append(
            f"At {time - run.start:.1f} s, {joint} was {gap:.2f} rad off its command: blocked, or too weak to follow."
        )
    for o in (strange or [])[:LISTED]:
        findings.append(
            f"The {o.kind} of {o.joint} was far outside the checkpoint's statistics in {o.count} requests, from "
            f"{o.first - run.start:.1f} s: {o.worst:.2f}, where it knows {o.low:.2f} to {o.high:.2f}."
        )
    for number, time, joint in comparison.departures[:LISTED] if comparison else ():
        findings.append(f"Episode {number} left the reference's path at {time - run.start:.1f} s, on {joint}.")
    if comparison and not comparison.departures:
        findings.append(f"The arms stayed within {OFF_THE_PATH:g} rad of the reference's path.")
    return findings or ["Nothing stands out: no fault, no stall, no rough seam and nothing outside the statistics."]


def _gaps(course: Course) -> Iterator[str]:
    run = course.run
    if run.bag.damage:
        yield f"The bag {run.bag.damage}."
    if not run.exchanges:
        cause = next((f" The last reason given: {cause}" for _, cause, _ in reversed(course.states) if cause), "")
        yield f"The policy was never asked for a chunk.{cause}"
    elif run.configuration and run.configuration.arguments.get("mode") == "motion":
        yield "This is a replayed motion: its chunks come from a bag, and it has no frames."
    elif missing := [topic for kind, topic in EXPECTED.items() if not run.bag.topics(kind)]:
        yield f"The bag has no message on {' or '.join(missing)}, so what depends on that is missing here."
    if run.episodes and run.exchanges and not run.plans:
        yield f"The bag has no message on {topics.PLAN}: nothing was run, or that topic is missing."


def _events(course: Course) -> Iterator[str]:
    run = course.run
    latched = [(state, cause, start) for state, cause, (start, _) in course.states if state in LATCHED]
    for state, cause, start in latched[:LISTED]:
        yield f"{'Fault' if state == State.FAULT else 'Emergency stop'} at {start - run.start:.1f} s: {cause}."
    if len(latched) > LISTED:
        yield f"There were {len(latched) - LISTED} more faults."
    judged = [(n, e) for n, e in enumerate(run.episodes, start=1) if e.success is not None]
    if failed := [f"{n} (from {e.start - run.start:.1f} s)" for n, e in judged if not e.success]:
        listed = ", ".join(failed[:LISTED]) + ", …" * (len(failed) > LISTED)
        yield f"{len(failed)} of {len(judged)} episodes failed: {listed}."
    held: Counter[str] = Counter()
    for state, cause, (start, end) in course.states:
        held[cause] += (end - start) * (state == State.HOLDING)  # type: ignore[assignment]
    for cause, seconds in (+held).most_common(LISTED):
        yield f"The arms held for {seconds:.1f} s because {cause}."
    lost = [e for episode in run.episodes for e in run.exchanges_in(episode)[:-1] if e.chunk is None]
    if lost and run.bag.topics("ActionChunk"):
        yield f"{len(lost)} requests got no answer, the first at {lost[0].asked - run.start:.1f} s."


def _motion(course: Course, strategy: str, tallies: list[Tally]) -> Iterator[str]:
    run, figures = course.run, defaultdict(float, figures_of(*tallies))
    own = np.array([exchange.request.strategy == strategy for exchange in run.exchanges])
    if figures["hold_fraction"] > HOLDING:
        timed = course.latencies[own & np.isfinite(course.latencies).all(axis=1), 1:]
        stages = np.median(timed, axis=0) if len(timed) else np.zeros(1)
        delay = f" A chunk reaches the arms in {stages.sum():.0f} ms; the largest part: {STAGES[1 + stages.argmax()]}."
        if isinstance(STRATEGIES.get(strategy.partition(":")[0], (None, None))[1], Wait):
            why = "it stops and waits for each chunk. autohorizon_rtc or rtc would ask ahead."
        else:
            why = "it asks ahead, but a plan ran out, was slowed into its last row, or was braked."
        why += delay if len(timed) else ""
        yield f"With {strategy} the arms held or slowed {figures['hold_fraction']:.0%} of the time: {why}"
    if figures["seam_accel_p99"] > ROUGH_SEAMS * figures["chunk_accel_p99"] > 0:
        yield (
            f"With {strategy} the seams jerk: {figures['seam_accel_p99']:.0f} rad/s² between chunks and "
            f"{figures['chunk_accel_p99']:.0f} within them, at p99. Consecutive chunks disagree."
        )
    if figures["limited_fraction"] > LIMITED:
        gap, joint, time = course.widest_gap(course.raw, course.limited)
        yield (
            f"With {strategy} the limits changed the rows in {figures['limited_fraction']:.0%} of the ticks; "
            f"in this bag by up to {gap:.2f} rad, on {joint} at {time - run.start:.1f} s. "
            "A lower speed_scale would keep the path's shape."
        )
    if figures["overrun_fraction"] > OVERRUN:
        share = figures["overrun_fraction"]
        yield f"With {strategy}, {share:.0%} of the rows that ran were not trusted: the delay outlasts the horizon."
    chunks = [
        e.chunk for e, mine in zip(run.exchanges, own, strict=True) if mine and e.chunk and e.chunk.horizon.method
    ]
    if len(chunks) >= LISTED and all(chunk.horizon.execution_steps == chunk.rows for chunk in chunks):
        yield f"The selector of {strategy} trusted all {chunks[0].rows} rows of every chunk, so it never shortened one."
