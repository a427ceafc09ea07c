// What each trial reported on its way: its score against the budget that it had used.

import { followBrush, paintOnce, redrawWithTrials } from "./brushing.js";
import { circle, ink } from "./canvas.js";
import { axisOver, Chart } from "./chart.js";
import { byId, el, rounded } from "./dom.js";
import { SELECTING, selection } from "./selection.js";
import { watch } from "./state.js";
import { paintPickedStrands, paintStrands, strandNear, thinningNote } from "./strands.js";
import { tone } from "./theme.js";
import { direction, measure, scored, trials } from "./trials.js";
import { data } from "./unpack.js";

const LOG_SPAN = 20; // budgets that differ by more lie on a log scale
const MOST_STOPS = 1000;

export function showLearning() {
  const { trial: owners, budget, loss, plotted } = data.learning;
  const rowsOf = Map.groupBy(owners.keys(), (row) => owners[row]);
  const budgets = [...new Set(budget)].sort((a, b) => a - b);
  const isLog = budgets.length < 12 && budgets[0] > 0 && budgets.at(-1) > LOG_SPAN * budgets[0];
  const warp = isLog ? Math.log : Number;
  const across = axisOver(budgets.map((each) => warp(each)));
  if (isLog) across.ticks = budgets.map((each) => [warp(each), rounded(each)]);
  const up = axisOver(plotted.map((each) => each * (measure?.sign ?? 1)));
  const cornersOf = (trial) =>
    (rowsOf.get(trial) ?? []).map((row) => [
      chart.xOf(warp(budget[row])),
      chart.yOf(scored(trials.run[trial], loss[row])),
    ]);

  const chart = new Chart("Learning curves", () => {
    const context = chart.begin(across, up);
    const { left, right, top, foot } = chart.box;
    context.beginPath();
    context.rect(left, top, right - left, foot - top);
    context.clip();
    paintOnce(chart, context, () => {
      paintStrands(context, cornersOf);
      const stopped = selection().trials.filter((trial) => !trials.complete[trial] && rowsOf.has(trial));
      for (const trial of stopped.slice(0, MOST_STOPS)) {
        circle(context, cornersOf(trial).at(-1), 2.2);
        ink(context, tone("paper"), tone("ink"), 0.8);
      }
    });
    paintPickedStrands(context, cornersOf);
  });
  followBrush(chart.canvas, (place) => strandNear(cornersOf, place));
  byId("learning").append(el("figure", {}, chart.element, el("figcaption", {}, "budget")));
  redrawWithTrials([chart]);
  const what = measure ? `${measure.metric} (${direction(measure)})` : "Each run's own metric";
  watch(SELECTING, () => {
    byId("learning-note").textContent =
      `${what}, as each trial went on. A ring marks where one stopped early. The worst results lie out of view.${thinningNote()}`;
  });
}
