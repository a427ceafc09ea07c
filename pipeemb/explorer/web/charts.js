// The best-so-far curves and the histogram of a region's losses, drawn by plotly.js.

import { INK, runColour } from "./colours.js";
import { byId, el } from "./dom.js";
import { runsInView, state, watch } from "./state.js";
import { direction, lastStep, measure, paths, runs, scored } from "./trials.js";
import { data, unpack } from "./unpack.js";

const MARGIN = { l: 46, r: 10, t: 6, b: 32 };
const DASHES = ["solid", "dash", "dot", "dashdot"];
const CHART_OPTIONS = { displayModeBar: false, responsive: true };

let library;

// The library is large, so it is unpacked only once the map is on the screen.
function plotly() {
  library ??= unpack("packed-plotly").then((textContent) => {
    document.head.append(el("script", { textContent }));
    return window.Plotly;
  });
  return library;
}

// Plotly reads tags in its labels.
const literally = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function chartLayout(xTitle, xaxis, yaxis) {
  const axis = { fixedrange: true, zeroline: false, gridcolor: "#edf0f3", linecolor: "#b8c2cc" };
  return {
    margin: MARGIN,
    showlegend: false,
    font: { family: "system-ui, sans-serif", size: 11, color: INK },
    xaxis: { ...axis, title: { text: literally(xTitle), font: { size: 11 }, standoff: 2 }, ...xaxis },
    yaxis: { ...axis, ...yaxis },
  };
}

function curveOf(run) {
  const path = paths[run].filter(({ loss }) => loss !== null);
  const stops = path.length
    ? [...path, { ...path.at(-1), step: Math.max(path.at(-1).step, data.lastSteps[run]) }]
    : [];
  return {
    x: stops.map(({ step }) => step),
    y: stops.map(({ loss }) => scored(run, loss)),
    text: stops.map(() => literally(runs[run].name)),
    mode: "lines",
    line: { shape: "hv", width: 2, color: runColour(run), dash: DASHES[runs[run].strategy % DASHES.length] },
    hovertemplate: "%{text}<br>%{y:.4g} after %{x}<extra></extra>",
  };
}

// A poor first pipeline must not flatten the rest, but every run's last result stays in sight.
function curveRange() {
  const losses = paths
    .flat()
    .map(({ loss }) => loss)
    .filter((loss) => loss !== null)
    .sort((a, b) => a - b);
  const finals = paths.map((path) => path.at(-1)?.loss ?? -Infinity);
  const worst = Math.max(losses[0], Math.min(losses.at(-1), data.usualLosses[1]), ...finals);
  const room = 0.08 * (worst - losses[0]);
  return measure && room > 0
    ? { range: [losses[0] - room, worst + room].map((loss) => loss * measure.sign).sort((a, b) => a - b) }
    : {};
}

export async function showCurves() {
  const logged = runs.filter((run) => run.logged).length;
  const rule =
    logged === runs.length
      ? "as the optimiser logged it"
      : logged
        ? "as logged, or else the running best"
        : "running best; the tool logs none";
  byId("curve-note").textContent =
    `${measure ? `${measure.metric}, ${direction(measure)}` : "each run's own metric"} (${rule})`;
  watch(["time"], () => {
    const share = state.time / (lastStep || 1);
    byId("future").hidden = state.time === lastStep;
    byId("future").style.inset =
      `${MARGIN.t}px ${MARGIN.r}px ${MARGIN.b}px calc(${MARGIN.l}px + ${share} * (100% - ${MARGIN.l + MARGIN.r}px))`;
  });
  const charts = await plotly();
  const layout = () => chartLayout("evaluations", { range: [0, lastStep] }, curveRange());
  watch(["shown", "sides"], () =>
    charts.react(byId("curve"), runsInView().map(curveOf), layout(), CHART_OPTIONS),
  );
}

export async function drawHistogram(holder, scores) {
  const bars = { x: scores, type: "histogram", nbinsx: 24, marker: { color: "#3d7fc0" } };
  const layout = { ...chartLayout(measure.metric, {}, {}), bargap: 0.08 };
  (await plotly()).react(holder, [bars], layout, CHART_OPTIONS);
}
