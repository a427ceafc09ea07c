// The selection in words: what its trials share, how they fared, and the ways to take it away.

import { Chart, roundTicks } from "./chart.js";
import { categoryColour } from "./colours.js";
import { downloadCsv } from "./csv.js";
import { sharedBy } from "./describe.js";
import {
  breakable,
  bringIntoView,
  button,
  byId,
  copyable,
  el,
  fill,
  grid,
  part,
  percent,
  rounded,
  swatch,
} from "./dom.js";
import { selectedCount } from "./filters.js";
import { narrowedTo } from "./narrowing.js";
import { shortValue } from "./pipelines.js";
import { clearSelection, SELECTING, samplesInView, selection, trialsInView } from "./selection.js";
import { runsInView, watch } from "./state.js";
import { tone } from "./theme.js";
import { allTrials, hasFailed, isOneTask, runs, scoreOf, statusOf, trials, wereRun } from "./trials.js";
import { data } from "./unpack.js";

const SETTLING = 120;
const QUICK_TO_DESCRIBE = 5000;
const BARS = 24;
// The trials come the best first, so these are in order, and a score is found by its place.
const completeOf = (some) => some.filter((trial) => trials.complete[trial]);
const scoreAt = (some, place) => (some.length ? scoreOf(some.at(place)) : null);
const pointsOf = (some) => some.map((trial) => trials.point[trial]);

function traitsTable(members, everything) {
  const rows = sharedBy(members, everything).map(({ name, text, share, usual }) => [
    name,
    shortValue(text),
    percent(share),
    percent(usual),
  ]);
  return rows.length
    ? grid(["setting", "value", "here", runs.length ? "all trials" : "whole map"], rows, "traits")
    : el("p", {}, "Nothing sets them apart.");
}

const medianOf = (some, of) =>
  some.length ? (of(some[(some.length - 1) >> 1]) + of(some[some.length >> 1])) / 2 : null;

// Each way in which a trial can lack a full result, so that the counts leave none out.
const shortfallOf = (trial) =>
  hasFailed(trial) ? "failed" : trials.complete[trial] ? null : statusOf(trial);
const SHORTFALLS = [...new Set(["failed", ...wereRun(allTrials).map(shortfallOf)])].filter(Boolean);

function resultsTable(all, has) {
  const groups = [...Map.groupBy(all, (trial) => runs[trials.run[trial]].strategy)].sort(([a], [b]) => a - b);
  const byScore = isOneTask(runsInView());
  const outcomeOf = byScore ? scoreOf : (trial) => Number(trials.rank[trial].toFixed(2));
  const rows = groups.map(([strategy, own]) => {
    const here = own.filter((trial) => has[trial]);
    const whole = completeOf(here);
    return [
      [swatch(categoryColour(strategy)), ...breakable(data.strategies[strategy])],
      `${here.length.toLocaleString("en")} (${percent(here.length / own.length)})`,
      ...SHORTFALLS.map((name) => here.filter((trial) => shortfallOf(trial) === name).length),
      rounded(whole.length ? outcomeOf(whole[0]) : null),
      rounded(medianOf(whole, outcomeOf)),
    ];
  });
  const what = byScore
    ? "of complete results"
    : "ranks of complete results within their tasks, from 0, the best, to 1";
  return [
    grid(["run", "trials", ...SHORTFALLS, "best", "median"], rows, "results"),
    (SHORTFALLS.length > 1 || !byScore) &&
      el("p", { className: "hint" }, `The best and the median are ${what}.`),
  ];
}

const histogram = new Chart("How the selected trials' scores are spread", (chart) => {
  const scores = completeOf(selection().trials).map(scoreOf);
  const [low, high] = [scores[0], scores.at(-1)].sort((a, b) => a - b);
  if (!(low < high)) return;
  const counts = new Array(BARS).fill(0);
  for (const score of scores) counts[Math.min(BARS - 1, Math.floor((BARS * (score - low)) / (high - low)))]++;
  const limits = [0, Math.max(...counts)];
  const context = chart.begin(
    { limits: [low, high], ticks: roundTicks([low, high]) },
    { limits, ticks: roundTicks(limits, 3).filter(([count]) => Number.isInteger(count)) },
  );
  const { left, right, foot } = chart.box;
  context.fillStyle = tone("accent");
  counts.forEach((count, bar) => {
    const width = (right - left) / BARS;
    context.fillRect(left + bar * width + 0.5, foot, width - 1, chart.yOf(count) - foot);
  });
});

// Made only when it is opened, as it reads every selected pipeline.
function narrowedPart(members) {
  const holder = el("details", { id: "narrowed" }, el("summary", {}, "Copy as a narrowed space"));
  const hint = "The smallest ranges and the fewest choices that hold the selection.";
  async function add() {
    const texts = await narrowedTo(members);
    const note = texts ? hint : "This space cannot be written as a ConfigSpace.";
    holder.append(el("p", { className: "hint" }, note), texts ? copyable(texts) : "");
  }
  holder.addEventListener("toggle", add, { once: true });
  return holder;
}

function drawSelected() {
  const [holder, { active, has, trials: chosen, samples }] = [byId("selection"), selection()];
  holder.hidden = !active;
  if (!active) return;
  const all = wereRun(trialsInView());
  const [members, everything] = runs.length
    ? [wereRun(chosen), all].map(pointsOf)
    : [samples, samplesInView()];
  const whole = isOneTask(runsInView()) ? completeOf(chosen) : [];
  const actions = el(
    "div",
    {},
    button("Export CSV", () => downloadCsv(chosen, samples), { id: "export" }),
    button("Clear", clearSelection),
  );
  fill(
    holder,
    el("h2", {}, selectedCount(), actions),
    members.length > 0 && [
      part(
        "shared",
        runs.length ? "What the trials share" : "What they share",
        traitsTable(members, everything),
      ),
      runs.length > 0 && part("fared", "How they fared", resultsTable(all, has)),
      scoreAt(whole, 0) !== scoreAt(whole, -1) &&
        part("histogram", `Trials by ${runs[trials.run[whole[0]]].metric}`, histogram.element),
      runs.length > 0 && !data.descent?.observed && narrowedPart(members),
    ],
  );
  histogram.refresh();
}

export function showSelected() {
  let [waiting, latest] = [null, 0];
  // While a slider or a brush moves over many trials, the words wait until it rests.
  watch([...SELECTING, "dark"], () => {
    const isHurried = performance.now() - latest < SETTLING && trialsInView().length > QUICK_TO_DESCRIBE;
    clearTimeout(waiting);
    if (isHurried) waiting = setTimeout(drawSelected, SETTLING);
    else drawSelected();
    latest = performance.now();
  });
  watch(["filters", "best"], () => bringIntoView(byId("selection")));
}
