// What the runs observed. A visit is one run's result for one pipeline.

import { counted, rounded } from "./dom.js";
import { points } from "./pipelines.js";
import { bytesOf, data } from "./unpack.js";

export const { visits, runs } = data;
export const allRuns = runs.map((_, run) => run);
export const allVisits = visits.run.map((_, visit) => visit);
export const lastStep = Math.max(0, ...data.lastSteps);
export const runsOfStrategy = (strategy) => allRuns.filter((run) => runs[run].strategy === strategy);

// Null where the runs measure different things, which then share no scale.
export const measure =
  runs.length && runs.every((run) => run.metric === runs[0].metric && run.sign === runs[0].sign)
    ? runs[0]
    : null;
export const direction = ({ sign }) => `${sign < 0 ? "higher" : "lower"} is better`;
export const scored = (run, loss) => (loss === null ? null : loss * runs[run].sign);
export const scoreOf = (visit) => scored(visits.run[visit], visits.loss[visit]);

// A pipeline that was dropped after one easy fold can look better than the best, so the count is shown.
export const repeated = visits.evaluations.some((count) => count > 1);

export function resultOf(visit) {
  if (visits.loss[visit] === null) return visits.status[visit];
  const basis = repeated ? ` from ${counted(visits.evaluations[visit], "evaluation")}` : "";
  return `${runs[visits.run[visit]].metric} ${rounded(scoreOf(visit))}${basis}`;
}

export function rowsWith(column, value) {
  const rows = [];
  for (let row = column.indexOf(value); row >= 0; row = column.indexOf(value, row + 1)) rows.push(row);
  return rows;
}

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

const reachBits = data.reaches.map((reach) => bytesOf(reach.points));

// For each point of the land, the share of these runs' spaces that hold it.
export function keptShares(shown) {
  const reaches = [...new Set(shown.map((run) => runs[run].reach))];
  const holding = new Uint16Array(points.land);
  for (const bits of reaches.map((reach) => reachBits[reach])) {
    for (let point = 0; point < points.land; point++) holding[point] += (bits[point >> 3] >> (point & 7)) & 1;
  }
  return (point) => (reaches.length && point < points.land ? holding[point] / reaches.length : 1);
}

export const keptIslands = (shown) =>
  data.islands.map(
    (_, island) => !shown.length || shown.some((run) => data.reaches[runs[run].reach].islands[island]),
  );
