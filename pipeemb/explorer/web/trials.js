// What the runs observed. A trial is a row of the columns in `trials`.

import { counted, rounded } from "./dom.js";
import { data } from "./unpack.js";

export const { trials, runs } = data;
export const allRuns = runs.map((_, run) => run);
export const allTrials = trials.run.map((_, trial) => trial);
export const lastStep = Math.max(0, ...data.lastSteps);
export const runsOfStrategy = (strategy) => allRuns.filter((run) => runs[run].strategy === strategy);

// Null where the runs measure different things, which then share no scale.
export const measure =
  runs.length && runs.every((run) => run.metric === runs[0].metric && run.sign === runs[0].sign)
    ? runs[0]
    : null;
export const direction = ({ sign }) => `${sign < 0 ? "higher" : "lower"} is better`;
export const scored = (run, loss) => (loss === null ? null : loss * runs[run].sign);
export const scoreOf = (trial) => scored(trials.run[trial], trials.loss[trial]);

export const hasFailed = (trial) => data.failures.includes(trials.status[trial]);
// It rests on fewer folds or a smaller budget than others, so its score may flatter it.
export const isPartial = (trial) => trials.loss[trial] !== null && !trials.complete[trial];
export const statusOf = (trial) => (isPartial(trial) ? "partial" : trials.status[trial]);
export const hasPartials = allTrials.some(isPartial);
export const hasFolds = trials.folds.some((count) => count > 1);
export const hasBudgets = trials.budget.some((budget) => budget !== null);

// By the loss that is corrected for easy folds and budgets, so a partial result never leads.
const merit = Float64Array.from(measure ? trials.estimate : trials.rank, (loss) => loss ?? Number.MAX_VALUE);
export const bestFirst = allTrials.toSorted(
  (a, b) => merit[a] - merit[b] || trials.complete[b] - trials.complete[a],
);

export function resultOf(trial, digits = 4) {
  if (trials.loss[trial] === null) return trials.status[trial];
  const basis = [
    hasFolds && counted(trials.folds[trial], "fold"),
    trials.budget[trial] !== null && `budget ${rounded(trials.budget[trial])}`,
    isPartial(trial) && "partial",
  ].filter(Boolean);
  const score = `${runs[trials.run[trial]].metric} ${rounded(scoreOf(trial), digits)}`;
  return basis.length ? `${score} (${basis.join(", ")})` : score;
}

export function nameOf(trial) {
  const number = trials.number[trial];
  return `${runs[trials.run[trial]].name}, ${number === null ? `step ${trials.step[trial]}` : `trial ${number}`}`;
}

// A pipeline that was skipped as invalid was never tried.
const skipped = Uint8Array.from(trials.status, (status) => status === "invalid");
const anySkipped = skipped.includes(1);
export const wereRun = (some) => (anySkipped ? some.filter((trial) => !skipped[trial]) : some);

export function countOf(some) {
  const invalid = some.length - wereRun(some).length;
  return (
    counted(some.length - invalid, "trial") + (invalid ? ` and ${invalid.toLocaleString("en")} invalid` : "")
  );
}

export function rowsWith(column, value) {
  const rows = [];
  for (let row = column.indexOf(value); row >= 0; row = column.indexOf(value, row + 1)) rows.push(row);
  return rows;
}

export const trialsAt = (point) =>
  rowsWith(trials.point, point).sort(
    (a, b) => trials.complete[b] - trials.complete[a] || merit[a] - merit[b],
  );

// Each run's incumbents. Of a Pareto set, the last member is on the path and `front` holds them all.
export const paths = allRuns.map((run) => {
  const path = [];
  for (const row of rowsWith(data.incumbents.run, run)) {
    const [point, step, loss] = ["point", "step", "loss"].map((name) => data.incumbents[name][row]);
    const front = path.at(-1)?.step === step ? path.pop().front : [];
    path.push({ point, step, loss, front: [...front, point] });
  }
  return path;
});

export const pathUntil = (run, time) => paths[run].filter(({ step }) => step <= time);

// The distinct spaces that these runs could reach at that time, as numbers into a layout's `reaches`.
export const reachesAt = (shown, time) => [
  ...new Set(shown.map((run) => runs[run].reaches.findLast(({ step }) => step <= time).reach)),
];
