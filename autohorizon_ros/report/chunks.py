"""What the page shows of each chunk. The more there are, the smaller their pictures, so that a browser copes."""

import base64
import io
import math
from typing import Any

import numpy as np
from PIL import Image

from autohorizon_ros.analysis.attention import attention_levels
from autohorizon_ros.analysis.bag_reader import pictures_of
from autohorizon_ros.report.course import Course
from autohorizon_ros.report.figures import packed

PIXELS = 120_000_000  # of all frames together: about 25 MB of JPEG
SIDES = (32, 224)  # pixels of one frame, at least and at most
FULL_ROWS = 3000  # chunks; beyond these, rows are left out evenly
SHADES = np.linspace([255, 255, 255], [8, 48, 107], 32).astype(np.uint8)


def chunks_of(course: Course, total: int) -> list[dict[str, Any]]:
    """`total` is the number of chunks on the whole page."""
    run, stride = course.run, math.ceil(total / FULL_ROWS)
    frames = {seen.request.id: _frames(seen, total) for seen in run.bag.messages("Observation") if seen.images}
    entries = []
    for exchange, stages in zip(run.exchanges, course.latencies, strict=True):
        request, chunk, plan = exchange.request, exchange.chunk, exchange.plan
        first, stop = course.executed.get(request.id, (0, 0))
        facts = {"prompt": request.prompt, "strategy": request.strategy, "frozen rows": request.delay}
        facts |= {"rows run": f"{first} to {stop - 1}" if stop > first else "none"}
        entry = {"time": exchange.asked - run.start, "facts": facts} | frames.get(request.id, {})
        entries.append(entry)
        if (actions := exchange.actions) is None:
            facts["no chunk"] = chunk.error if chunk else "none came"
            continue
        facts["from the frames to the arms"] = f"{np.nansum(stages):.0f} ms"
        info, horizon = run.info_at(exchange.asked), chunk.horizon
        rate = plan.row_rate if plan else info.rate if info else 30.0
        # When its row 0 ran, or would have at full speed.
        origin = plan.time_of(np.array([first]))[0] - first / rate if plan else exchange.asked
        entry |= {"rows": packed(actions[::stride].T)["bdata"], "x0": origin - run.start, "dx": stride / rate}
        if horizon.method:
            facts["trusted rows"] = f"{horizon.execution_steps} of {chunk.rows}, by {horizon.method}"
            entry["steps"] = horizon.execution_steps
        if len(chunk.attention) == chunk.rows**2:
            picture = Image.fromarray(attention_levels(chunk) // (256 // len(SHADES)))
            picture.putpalette(SHADES.tobytes())
            pointers = {"forward": horizon.forward_horizon, "backward": horizon.backward_horizon}
            entry |= {"attention": _uri(picture, "png"), "pointers": pointers}
        if len(chunk.disagreement):
            entry["disagreement"] = packed(chunk.disagreement)
    return entries


def _frames(observation: Any, total: int) -> dict[str, Any]:
    """Side by side in one picture."""
    pictures = pictures_of(observation)
    longest = max(max(picture.shape[:2]) for picture in pictures.values())
    side = min(longest, int(np.clip(math.sqrt(PIXELS / max(total, 1) / len(pictures)), *SIDES)))
    strip = Image.new("RGB", (side * len(pictures), side))
    for index, picture in enumerate(map(Image.fromarray, pictures.values())):
        picture.thumbnail((side, side), Image.Resampling.BOX)
        strip.paste(picture, (index * side, (side - picture.height) // 2))
    return {"frames": _uri(strip, "jpeg"), "cameras": list(pictures)}


def _uri(picture: Image.Image, kind: str) -> str:
    picture.save(
        file := io.BytesIO(), kind, **({"quality": 90 if picture.height < 80 else 75} if kind == "jpeg" else {})
    )
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
