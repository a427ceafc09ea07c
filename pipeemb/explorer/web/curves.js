// Each run's best score so far. What lies after the slider's step is faded.

import { ink, trace } from "./canvas.js";
import { Chart, roundTicks } from "./chart.js";
import { runColour } from "./colours.js";
import { byId } from "./dom.js";
import { VIEWING } from "./selection.js";
import { runsInView, state, watch } from "./state.js";
import { tone } from "./theme.js";
import { direction, lastStep, measure, paths, runs, scored } from "./trials.js";
import { data } from "./unpack.js";

const DASHES = [[], [6, 3], [2, 2], [7, 2, 2, 2]]; // curves often lie on one another
const scoredPaths = paths.map((path) => path.filter(({ loss }) => loss !== null));

// A poor first pipeline must not flatten the rest, but every run's last result stays in sight.
function curveLimits() {
  const scores = scoredPaths.flatMap((path, run) =>
    path
      .filter(({ loss }, at) => !measure || loss <= data.usualLosses[1] || at === path.length - 1)
      .map(({ loss }) => scored(run, loss)),
  );
  const [low, high] = scores.length ? [Math.min(...scores), Math.max(...scores)] : [0, 1];
  const room = 0.08 * (high - low) || 0.05 * Math.abs(low) || 1;
  return [low - room, high + room];
}

function paintCurves(chart) {
  const [steps, limits] = [[0, lastStep || 1], curveLimits()];
  const stepTicks = roundTicks(steps, 3).filter(([step]) => Number.isInteger(step));
  const context = chart.begin({ limits: steps, ticks: stepTicks }, { limits, ticks: roundTicks(limits) });
  const { left, right, top, foot } = chart.box;
  trace(context, [
    [left, top],
    [right + 1, top],
    [right + 1, foot],
    [left, foot],
  ]);
  context.clip();
  for (const run of runsInView()) {
    const stairs = scoredPaths[run].flatMap(({ step, loss }, at, path) =>
      [step, path[at + 1]?.step ?? Math.max(step, data.lastSteps[run])].map((x) => [
        chart.xOf(x),
        chart.yOf(scored(run, loss)),
      ]),
    );
    trace(context, stairs);
    context.setLineDash(DASHES[runs[run].strategy % DASHES.length]);
    ink(context, null, runColour(run), 1.8);
  }
  if (state.time === lastStep) return;
  const now = chart.xOf(state.time);
  context.setLineDash([]);
  trace(context, [
    [right + 3, top - 2],
    [now, top - 2],
    [now, foot + 2],
    [right + 3, foot + 2],
  ]);
  ink(context, `${tone("paper")}d8`, tone("ink"), 1.5);
}

export function showCurves() {
  const logged = runs.filter((run) => run.logged).length;
  const rule =
    logged === runs.length
      ? "as the optimiser logged it"
      : logged
        ? "as logged, or else the running best"
        : "running best; the tool logs none";
  byId("curve-note").textContent =
    `${measure ? `${measure.metric}, ${direction(measure)}` : "each run's own metric"}, by step (${rule})`;
  const chart = new Chart("The best score so far, by step", paintCurves);
  byId("curve").append(chart.element);
  watch([...VIEWING, "dark"], () => chart.refresh());
}
