"""Writes the page."""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from plotly.offline import get_plotlyjs

from autohorizon_ros.analysis.presentation import COLUMNS, HEADLINES, figure_text
from autohorizon_ros.analysis.run import Run
from autohorizon_ros.errors import InputError
from autohorizon_ros.report import figures
from autohorizon_ros.report.chunks import chunks_of
from autohorizon_ros.report.course import PERIOD, STAGES, Course
from autohorizon_ros.report.diagnosis import diagnose
from autohorizon_ros.report.inputs import gather
from autohorizon_ros.report.strangeness import compare_paths, outliers

HERE = Path(__file__).parent
SAMPLES = 100_000  # of each joint's motion, in all bags together
MARK = '<meta name="generator" content="autohorizon report">'


def write_report(paths: Sequence[Path], out: Path | None = None, reference: Path | None = None) -> dict[str, Any]:
    """By default it is report.html in the one folder given, or else in the current one."""
    out = out or (paths[0] if len(paths) == 1 and paths[0].is_dir() else Path.cwd())
    out = out / "report.html" if out.is_dir() else out
    if out.exists():
        with out.open("rb") as file:
            if MARK.encode() not in file.read(1024):
                raise InputError(
                    f"{out} exists and is no report of ours, so it is not overwritten; choose another --out"
                )
    runs, rows, notes = gather(paths)
    known = Run(reference) if reference else None
    chunks, seconds = sum(len(run.exchanges) for run in runs), sum(run.end - run.start for run in runs) + 1
    sections = [_section(run, known, chunks, round(SAMPLES * (run.end - run.start) / seconds) + 100) for run in runs]
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = templates.get_template("page.html").stream(
        mark=MARK,
        rows=rows,
        notes=notes,
        sections=sections,
        side_by_side=figures.side_by_side(rows) if len(rows) > 1 else None,
        columns=COLUMNS,
        headlines=HEADLINES,
        figure_text=figure_text,
        scripts=[get_plotlyjs(), (HERE / "page.js").read_text()],
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    page.dump(str(out), "utf-8", "replace")
    summaries = [{"bag": str(run.bag.path), "diagnosis": s["diagnosis"]} for run, s in zip(runs, sections, strict=True)]
    return {"report": str(out), "results": rows, "runs": summaries, "notes": notes}


def _section(run: Run, reference: Run | None, chunks: int, samples: int) -> dict[str, Any]:
    course, strange = Course(run, samples), outliers(run)
    comparison = compare_paths(run, reference) if reference else None
    plots = {"timeline": figures.timeline(course), "latency": figures.latency(course)}
    if comparison:
        plots["reference"] = figures.distance(comparison, run.start)
    with warnings.catch_warnings(action="ignore"):  # a stage or a joint may have no value at all
        quantiles = np.nanquantile(np.vstack([course.latencies, [np.nan] * len(STAGES)]), [0.5, 0.99], axis=0)
        liveliest = (
            int(np.nan_to_num(np.nanstd(course.measured, axis=0) * run.arm_joints).argmax()) if run.joints else 0
        )
    policy = run.policy_at(run.end)
    configuration = {"run": run.configuration, "policy": policy}
    return {
        "name": run.bag.path.name,
        "start": run.start,
        "diagnosis": diagnose(course, strange, comparison),
        "joints": run.joints,
        "liveliest": liveliest,
        "coarse": course.period if course.period > PERIOD else None,
        "stages": [
            (name, *(f"{ms:.1f}" if np.isfinite(ms) else "-" for ms in pair))
            for name, pair in zip(STAGES, quantiles.T, strict=True)
        ],
        "outliers": strange,
        "reference": reference.bag.path.name if reference else None,
        "policy": policy and policy.description,
        "configuration": json.dumps(
            {k: v.model_dump(mode="json") for k, v in configuration.items() if v}, indent=1, ensure_ascii=False
        ),
        "data": {"plots": plots, "motions": figures.motions(course), "chunks": chunks_of(course, chunks)},
    }
