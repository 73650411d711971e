// Draws the figures that page.py has made, and shows the chosen joint and chunk. Text only ever goes in as text.
"use strict";
const CONFIG = { responsive: true, displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "autoScale2d", "toImage"]] };
const POINTERS = { forward: "#e08214", backward: "#1b9e77" };

const dataIn = (parent) => JSON.parse(parent.querySelector(":scope > script").textContent);
const floats = (base64) => new Float32Array(Uint8Array.from(atob(base64), (c) => c.charCodeAt(0)).buffer);

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function upright(name, x, color) {
  const line = { color, width: 2 };
  return { type: "line", yref: "paper", x0: x - 0.5, x1: x - 0.5, y0: 0, y1: 1, line, name: `${name}: ${x}`, showlegend: true };
}

function drawHorizon(target, chunk) {
  const titles = (x, y) => ({ xaxis: { title: { text: x } }, yaxis: { title: { text: y } } });
  const frame = { width: 400, height: 400, margin: { t: 30, r: 10, b: 45, l: 55 }, legend: { orientation: "h", y: 1.1 } };
  if (chunk.attention) {
    const shapes = Object.entries(POINTERS).map(([name, color]) => upright(name, chunk.pointers[name], color));
    const trace = { type: "image", source: chunk.attention, hoverinfo: "x+y" };
    Plotly.newPlot(target, [trace], { ...frame, ...titles("attends to row", "row"), shapes }, { displayModeBar: false });
  } else if (chunk.disagreement) {
    const trace = { type: "bar", y: chunk.disagreement, showlegend: false };
    const shapes = [upright("trusted", chunk.steps, POINTERS.forward)];
    Plotly.newPlot(target, [trace], { ...frame, ...titles("row", "disagreement"), shapes }, { displayModeBar: false });
  } else {
    Plotly.purge(target);
  }
}

async function draw(section) {
  const find = (name) => section.querySelector(`.${name}`);
  const { plots, motions, chunks } = dataIn(section);
  const timeline = find("timeline");
  const traces = plots.timeline.data;

  function show() {
    const joint = find("joint").selectedIndex;
    const chunk = chunks[find("chunk").valueAsNumber - 1] ?? { facts: {} };
    const rows = floats(chunk.rows ?? "");
    const count = rows.length / motions.length;
    (motions[joint] ?? []).forEach((y, index) => (traces[traces.length - 4 + index].y = y));
    Object.assign(traces.at(-1), { y: rows.subarray(joint * count, (joint + 1) * count), x0: chunk.x0, dx: chunk.dx });
    const cursor = { type: "line", yref: "paper", x0: chunk.time, x1: chunk.time, y0: 0, y1: 1, line: { width: 1 } };
    plots.timeline.layout.shapes = chunk.time === undefined ? [] : [cursor];
    find("frames").hidden = !chunk.frames;
    if (chunk.frames) find("frames").src = chunk.frames;
    find("cameras").replaceChildren(...(chunk.cameras ?? []).map((name) => element("span", name)));
    const facts = Object.entries(chunk.time === undefined ? {} : { "asked at": `${chunk.time.toFixed(2)} s`, ...chunk.facts });
    find("facts").replaceChildren(...facts.map((pair) => element("tr", ...pair.map((text) => element("td", text)))));
    drawHorizon(find("horizon"), chunk);
    return Plotly.react(timeline, traces, plots.timeline.layout, CONFIG);
  }

  // A plot whose element grows as it is drawn would be drawn a second time.
  for (const [name, { layout }] of Object.entries(plots)) find(name).style.height = `${layout.height}px`;
  await show();
  find("joint").onchange = find("chunk").oninput = show;
  timeline.on("plotly_click", ({ xvals: [x] }) => {
    const distances = chunks.map((chunk) => Math.abs(chunk.time - x));
    find("chunk").value = 1 + distances.reduce((best, distance, index) => (distance < distances[best] ? index : best), 0);
    show();
  });
  for (const name of ["latency", "reference"].filter((name) => plots[name])) {
    await Plotly.newPlot(find(name), plots[name].data, plots[name].layout, CONFIG);
  }
  section.dataset.drawn = "yes";
}

const comparison = document.getElementById("side-by-side");
if (comparison) Plotly.newPlot(comparison.appendChild(element("div")), { ...dataIn(comparison), config: { ...CONFIG, displayModeBar: false } });
for (const section of document.querySelectorAll("details.run")) {
  if (section.open) draw(section);
  else section.addEventListener("toggle", () => draw(section), { once: true });
}
