// The selection as CSV: a row for each trial, and one for each untried sample that is shown.

import { asNumber, el } from "./dom.js";
import { settingsOf } from "./parameters.js";
import { textOf } from "./pipelines.js";
import { state } from "./state.js";
import { hasFront, objectiveOf, runs, scoreOf, statusOf, testScoreOf, trials } from "./trials.js";
import { data } from "./unpack.js";

const FACTS = {
  run: (trial) => runs[trials.run[trial]].id,
  trial: (trial) => trials.number[trial],
  step: (trial) => trials.step[trial],
  status: statusOf,
  metric: (trial) => runs[trials.run[trial]].metric,
  score: scoreOf,
  ...Object.fromEntries(
    data.objectives.slice(1).map((each) => [`objective_${each.name}`, (trial) => objectiveOf(each, trial)]),
  ),
  ...(hasFront && { front: (trial) => Boolean(trials.front[trial]) }),
  test_score: testScoreOf,
  folds: (trial) => trials.folds[trial],
  budget: (trial) => trials.budget[trial],
  seconds: (trial) => trials.seconds[trial],
};

// A spreadsheet would run text that starts like a formula.
function csvCell(value) {
  const text = String(value ?? "");
  const safe = /^[=+\-@\t\r]/.test(text) && asNumber(text) === null ? `'${text}` : text;
  return /[",\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

export function downloadCsv(chosen, samples) {
  const completeFirst = chosen.toSorted((a, b) => trials.complete[b] - trials.complete[a]);
  const members = [...completeFirst.map((trial) => trials.point[trial]), ...samples];
  const settings = members.map(settingsOf);
  const names = [...new Set(settings.flatMap((each) => [...each.keys()]))];
  const facts = (trial) =>
    Object.entries(FACTS).map(([name, of]) =>
      trial !== undefined ? of(trial) : name === "status" ? "untried" : "",
    );
  const rows = members.map((point, at) => [
    ...facts(completeFirst[at]),
    textOf(point),
    state.layout.x[point],
    state.layout.y[point],
    ...names.map((name) => settings[at].get(name)),
  ]);
  const heads = [
    ...Object.keys(FACTS),
    "pipeline",
    "map_x",
    "map_y",
    ...names.map((name) => `param_${name}`),
  ];
  const lines = [heads, ...rows].map((cells) => `${cells.map(csvCell).join(",")}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  el("a", { href, download: "selection.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
