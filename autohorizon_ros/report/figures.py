"""The page's plots, as plotly.js takes them. Times are seconds from the start of the bag."""

import base64
import html
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autohorizon_ros.analysis.presentation import COLUMNS, HEADLINES
from autohorizon_ros.control.states import LATCHED
from autohorizon_ros.report.course import STAGES, Course, Span
from autohorizon_ros.report.inputs import Row
from autohorizon_ros.report.strangeness import OFF_THE_PATH, Comparison

Figure = dict[str, Any]

BLUE, ORANGE, GREEN, RED, GREY, PURPLE = "#2166ac", "#e08214", "#1b9e77", "#d7191c", "#999999", "#7b3294"
STATE_COLOURS = {"running": GREEN, "holding": ORANGE, "moving": BLUE, "paused": PURPLE} | dict.fromkeys(LATCHED, RED)
LANES = ("holds", "requests", "state")
MOTIONS = {"raw": ORANGE, "limited": BLUE, "measured": GREEN}


def packed(values: ArrayLike) -> dict[str, str]:
    return {"dtype": "f4", "bdata": base64.b64encode(np.asarray(values, "<f4").tobytes()).decode()}


def plain(text: str) -> str:
    """plotly.js would read tags in it."""
    return html.escape(text, quote=False)


def timeline(course: Course) -> Figure:
    """Three panels on one axis. The script fills in the last four traces, for the chosen joint and chunk."""
    run = course.run
    by_state = defaultdict(list)
    for state, _, span in course.states:
        by_state[state].append(span)
    lanes = [_bars(course, "state", plain(s), spans, STATE_COLOURS.get(s, "#dddddd")) for s, spans in by_state.items()]
    faults = [(start - run.start, plain(cause)) for state, cause, (start, _) in course.states if state in LATCHED]
    asked = np.array([exchange.asked for exchange in run.exchanges]) - run.start
    answered = np.array([exchange.answered for exchange in run.exchanges]) - run.start
    lanes += [
        _bars(course, "requests", "in flight", np.column_stack([asked, answered]) + run.start, GREY),
        _bars(course, "holds", "held or slowed", course.holds, ORANGE),
        _marks("chunk", answered, np.full(len(asked), LANES.index("requests")), BLUE, "diamond"),
        _marks("fault", [t for t, _ in faults], [LANES.index("state")] * len(faults), RED, "x")
        | {"text": [cause for _, cause in faults], "hoverinfo": "text+x"},
    ]
    first, stop = np.reshape([course.executed.get(e.request.id, (np.nan,) * 2) for e in run.exchanges], (-1, 2)).T
    trusted = [
        (e.plan and e.plan.selected) or (e.chunk and e.chunk.horizon.execution_steps) or np.nan for e in run.exchanges
    ]
    gaps = np.full(len(asked), np.nan)
    rows = [
        {"name": "executed rows", "mode": "lines", "line": {"color": GREEN, "width": 5}, "hoverinfo": "skip"}
        | {"x": packed(np.column_stack([asked, asked, gaps])), "y": packed(np.column_stack([first, stop, gaps]))},
        _marks("trusted rows", asked, trusted, BLUE, "triangle-down"),
        _marks("frozen rows", asked, [e.request.delay or np.nan for e in run.exchanges], PURPLE, "square"),
    ]
    motions = [
        {"name": name, "mode": "lines", "dx": course.period, "line": {"color": colour, "width": 1.5}}
        for name, colour in MOTIONS.items()
    ] + [{"name": "the chosen chunk", "mode": "lines", "line": {"color": "black", "dash": "dot", "width": 2}}]
    layout = {
        "height": 640,
        "clickanywhere": True,
        "xaxis": {"anchor": "y3", "title": {"text": "s"}, "range": [0, run.end - run.start]},
        "yaxis": {
            "domain": [0.8, 1],
            "tickvals": [0, 1, 2],
            "ticktext": LANES,
            "range": [-0.6, 2.6],
            "zeroline": False,
        },
        "yaxis2": {"domain": [0.52, 0.77], "title": {"text": "row of the chunk"}, "rangemode": "tozero"},
        "yaxis3": {"domain": [0, 0.48], "title": {"text": "position"}},
    }
    for axis in ("yaxis", "yaxis2"):
        layout[axis]["fixedrange"] = True  # type: ignore[index]
    return _figure([*lanes, *(t | {"yaxis": "y2"} for t in rows), *(t | {"yaxis": "y3"} for t in motions)], layout)


def motions(course: Course) -> list[list[dict[str, str]]]:
    """For each joint, the values of the timeline's traces."""
    return [[packed(getattr(course, name)[:, joint]) for name in MOTIONS] for joint in range(len(course.run.joints))]


def latency(course: Course) -> Figure:
    asked = packed([exchange.asked - course.run.start for exchange in course.run.exchanges])
    traces = [
        {
            "name": name,
            "x": asked,
            "y": packed(np.nan_to_num(values)),
            "stackgroup": "all",
            "line": {"width": 0, "shape": "hv"},
        }
        for name, values in zip(STAGES, course.latencies.T, strict=True)
    ]
    return _figure(traces, {"height": 300, "xaxis": {"title": {"text": "s"}}, "yaxis": {"title": {"text": "ms"}}})


def distance(comparison: Comparison, start: float) -> Figure:
    trace = {"x": packed(comparison.times - start), "y": packed(comparison.distances), "line": {"color": BLUE}}
    bound = {
        "type": "line",
        "xref": "paper",
        "x0": 0,
        "x1": 1,
        "y0": OFF_THE_PATH,
        "y1": OFF_THE_PATH,
        "line": {"color": RED},
    }
    return _figure(
        [trace], {"height": 240, "shapes": [bound], "yaxis": {"title": {"text": "rad"}, "rangemode": "tozero"}}
    )


def side_by_side(rows: Sequence[Row]) -> Figure:
    """The headline metrics with their 95% intervals."""
    names = {"tickvals": list(range(len(rows))), "ticktext": [plain(row["label"]) for row in rows], "zeroline": False}
    layout: Figure = {"height": 110 + 26 * len(rows), "showlegend": False}
    layout["yaxis"], traces = names | {"range": [len(rows) - 0.5, -0.5], "automargin": True}, []
    for index, metric in enumerate(HEADLINES):
        values = np.array([row[metric] for row in rows], float)
        low, high = np.array([row["intervals"].get(metric) or (np.nan, np.nan) for row in rows]).T
        errors = {"array": packed(high - values), "arrayminus": packed(values - low), "thickness": 1}
        traces.append(
            _marks(metric, values, range(len(rows)), BLUE, "circle") | {"error_x": errors, "xaxis": f"x{index + 1}"}
        )
        domain = [index / len(HEADLINES), (index + 0.88) / len(HEADLINES)]
        layout[f"xaxis{index + 1 if index else ''}"] = {
            "domain": domain,
            "anchor": "y",
            "title": {"text": COLUMNS[metric][0]},
            "zeroline": False,
        }
    return _figure(traces, layout)


def _bars(course: Course, lane: str, name: str, spans: Iterable[Span], colour: str) -> Figure:
    """One line with gaps, which a browser draws far faster than as many shapes."""
    ends = np.reshape(list(spans), (-1, 2)) - course.run.start
    x = np.column_stack([ends, np.full(len(ends), np.nan)])
    style = {
        "mode": "lines",
        "line": {"color": colour, "width": 14},
        "hoverinfo": "name+x",
        "showlegend": lane == "state",
    }
    return {"name": name, "x": packed(x), "y": packed(np.full(x.size, LANES.index(lane)))} | style


def _marks(name: str, x: ArrayLike, y: ArrayLike, colour: str, symbol: str) -> Figure:
    return {
        "name": name,
        "x": packed(x),
        "y": packed(y),
        "mode": "markers",
        "marker": {"color": colour, "symbol": symbol, "size": 8},
    }


def _figure(traces: list[Figure], layout: Figure) -> Figure:
    frame = {
        "margin": {"t": 20, "r": 10, "b": 45, "l": 70},
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
    }
    return {"data": traces, "layout": frame | layout}
