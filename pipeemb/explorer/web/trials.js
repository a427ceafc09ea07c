// What the runs observed. A trial is a row of the columns in `trials`.

import { counted, rounded } from "./dom.js";
import { data } from "./unpack.js";

export const { trials, runs } = data;
export const allRuns = runs.map((_, run) => run);
export const allTrials = trials.run.map((_, trial) => trial);
export const lastStep = Math.max(0, ...data.lastSteps);
export const runsOfStrategy = (strategy) => allRuns.filter((run) => runs[run].strategy === strategy);

// Null where the runs measure different things.
export const measure =
  runs.length && runs.every((run) => run.metric === runs[0].metric && run.sign === runs[0].sign)
    ? runs[0]
    : null;
// Losses compare only within a task. Across tasks, each trial's rank within its own stands for it.
export const isOneTask = (some) => some.every((run) => runs[run].task === runs[some[0]].task);
export const lossesCompare = measure !== null && isOneTask(allRuns);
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
const merit = Float64Array.from(
  lossesCompare ? trials.estimate : trials.rank,
  (loss) => loss ?? Number.MAX_VALUE,
);
const toTwelveDigits = (a, b) => (Math.abs(a - b) <= 1e-12 * Math.abs(a) ? 0 : a - b);
export const byMerit = (a, b) =>
  toTwelveDigits(merit[a], merit[b]) || trials.complete[b] - trials.complete[a];
export const bestFirst = allTrials.toSorted(byMerit);

// A pruned trial has no score, but may have an estimate from what it reported on the way.
export const isEstimated = (trial) => trials.loss[trial] === null && trials.estimate[trial] !== null;
export const hasFront = data.objectives.length > 1;
export const objectiveOf = ({ sign, losses }, trial) =>
  losses[trial] === null ? null : sign * losses[trial];

// Only a run's last best pipeline is scored on the test rows.
export function testScoreOf(trial) {
  const run = trials.run[trial];
  return paths[run].at(-1)?.point === trials.point[trial] ? scored(run, runs[run].testLoss) : null;
}

export function resultOf(trial, digits = 4) {
  const [run, budget] = [runs[trials.run[trial]], trials.budget[trial]];
  if (trials.loss[trial] === null) {
    const reached = trials.status[trial] === "pruned" && budget !== null;
    return trials.status[trial] + (reached ? ` (budget ${rounded(budget)})` : "");
  }
  const basis = [
    hasFolds && counted(trials.folds[trial], "fold"),
    budget !== null && `budget ${rounded(budget)}`,
    isPartial(trial) && "partial",
    hasFront && trials.front[trial] && "Pareto",
  ].filter(Boolean);
  const score = hasFront
    ? data.objectives.map((each) => `${each.name} ${rounded(objectiveOf(each, trial), digits)}`).join(", ")
    : `${run.metric} ${rounded(scoreOf(trial), digits)}`;
  const test = testScoreOf(trial) === null ? "" : `, test ${rounded(testScoreOf(trial), digits)}`;
  return (basis.length ? `${score} (${basis.join(", ")})` : score) + test;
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

// Each run's incumbents. Of a Pareto set that takes over at one step, the last member is on the path.
export const paths = allRuns.map(() => []);
data.incumbents.run.forEach((run, row) => {
  const [point, step, loss] = ["point", "step", "loss"].map((name) => data.incumbents[name][row]);
  if (paths[run].at(-1)?.step === step) paths[run].pop();
  paths[run].push({ point, step, loss });
});

export const pathUntil = (run, time) => paths[run].filter(({ step }) => step <= time);

// The distinct spaces that these runs could reach at that time, as numbers into `reaches`.
export const reachesAt = (shown, time) => [
  ...new Set(shown.map((run) => runs[run].reaches.findLast(({ step }) => step <= time).reach)),
];
