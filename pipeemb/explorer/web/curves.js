// How the searches got on: each run's best score so far, or a curve that the page was sent.

import { ink, trace } from "./canvas.js";
import { axisOver, Chart, roundTicks } from "./chart.js";
import { categoryColour } from "./colours.js";
import { byId, el } from "./dom.js";
import { VIEWING } from "./selection.js";
import { runsInView, state, watch } from "./state.js";
import { tone } from "./theme.js";
import { direction, isOneTask, lastStep, paths, runs, scored } from "./trials.js";
import { data } from "./unpack.js";

const DASHES = [[], [6, 3], [2, 2], [7, 2, 2, 2]]; // curves often lie on one another

// Like those that were sent, it has `lines` of a strategy with their `x` and `y`, and the `heights` to show.
function bestSoFar() {
  if (!isOneTask(runsInView()))
    return { note: "Pick one task to see this.", lines: [], heights: [], end: lastStep };
  const shown = runsInView().filter((run) => runs[run].ordered);
  const found = shown
    .map((run) => [run, paths[run].filter(({ loss }) => loss !== null)])
    .filter(([, path]) => path.length);
  const lines = found.map(([run, path]) => ({
    strategy: runs[run].strategy,
    x: [...path.map(({ step }) => step), Math.max(path.at(-1).step, data.lastSteps[run])],
    y: [...path, path.at(-1)].map(({ loss }) => scored(run, loss)),
  }));
  // A poor first pipeline must not flatten the rest, but every run's last result stays in sight.
  const heights = found.flatMap(([run, path]) =>
    path
      .filter(({ loss }, at) => loss <= data.usualWorsts[runs[run].task] || at === path.length - 1)
      .map(({ loss }) => scored(run, loss)),
  );
  const [first, logged] = [runs[shown[0]], shown.filter((run) => runs[run].logged).length];
  const rule =
    logged === shown.length ? "as logged" : logged ? "as logged, or else the running best" : "running best";
  const left = runsInView().length > shown.length ? " Runs in no known order have no curve." : "";
  const note = first ? `${first.metric}, ${direction(first)}; ${rule}.${left}` : left;
  return { note, lines, heights, end: lastStep, replays: true };
}

function paintCurves(chart, { lines, heights, end, replays, downwards, joined }) {
  const spent = [0, end || 1];
  const ticks = roundTicks(spent, 3).filter(([at]) => !replays || Number.isInteger(at));
  const up = axisOver(heights);
  if (downwards) up.limits.reverse();
  const context = chart.begin({ limits: spent, ticks }, up);
  const { left, right, top, foot } = chart.box;
  const inView = new Set(runsInView().map((run) => runs[run].strategy));
  context.beginPath();
  context.rect(left, top, right + 1 - left, foot - top);
  context.clip();
  for (const { strategy, x, y } of lines.filter((line) => inView.has(line.strategy))) {
    const spanOf = (row) => x.slice(row, row + (joined ? 1 : 2));
    trace(
      context,
      y.flatMap((height, row) => spanOf(row).map((at) => [chart.xOf(at), chart.yOf(height)])),
    );
    context.setLineDash(DASHES[strategy % DASHES.length]);
    ink(context, null, categoryColour(strategy), lines.length > 12 ? 1 : 1.8);
  }
  if (!replays || state.time === lastStep) return;
  context.setLineDash([]);
  context.beginPath();
  context.rect(chart.xOf(state.time), top - 2, chart.width, chart.height);
  ink(context, `${tone("paper")}d8`, tone("ink"), 1.5);
}

export function showCurves() {
  const chooser = byId("curve-kind");
  const kinds = [{ name: "Best so far, by step", replays: true }, ...data.progress];
  const chosen = () => (chooser.selectedIndex ? kinds[chooser.selectedIndex] : bestSoFar());
  const chart = new Chart("How the searches got on", () => paintCurves(chart, chosen()));
  chooser.append(...kinds.map(({ name }) => el("option", {}, name)));
  chooser.selectedIndex = Math.max(
    0,
    kinds.findIndex(({ leads }) => leads),
  );
  chooser.hidden = kinds.length < 2;
  byId("curve-title").hidden = !chooser.hidden;
  byId("curve").append(chart.element);
  byId("curve").hidden = !runs.some(({ ordered }) => ordered);
  chooser.onchange = () => {
    byId("curve-note").textContent = chosen().note;
    chart.refresh();
  };
  // Scores of different tasks share no axis, so the best so far waits until one task is picked.
  // A replay turns to a curve that can follow it.
  let [wasOneTask, time] = [isOneTask(runsInView()), state.time];
  watch([...VIEWING, "dark"], () => {
    const isOne = isOneTask(runsInView());
    chooser.options[0].disabled = !isOne && kinds.length > 1;
    if (isOne !== wasOneTask || (!isOne && !chooser.selectedIndex))
      chooser.selectedIndex = isOne ? 0 : Math.min(1, kinds.length - 1);
    const follows = kinds.findIndex(({ replays }, at) => replays && !chooser.options[at].disabled);
    if (state.time !== time && !kinds[chooser.selectedIndex].replays && follows >= 0)
      chooser.selectedIndex = follows;
    [wasOneTask, time] = [isOne, state.time];
    chooser.onchange();
  });
}
