// The picked pipeline: its tree, results, difference from the one before, neighbours and source.

import { isWithin, runColour } from "./colours.js";
import {
  asNumber,
  breakable,
  bringIntoView,
  button,
  byId,
  copyable,
  counted,
  digitsApart,
  el,
  fill,
  grid,
  part,
  rounded,
  swatch,
} from "./dom.js";
import { differences, nearestTo, predictorOf } from "./parameters.js";
import { quoted, shortName, shortValue, summaryOf } from "./pipelines.js";
import { samplesInView, trialsInView, VIEWING } from "./selection.js";
import { sourceOf } from "./source.js";
import { pick, state, watch } from "./state.js";
import { treeParts } from "./tree.js";
import {
  nameOf,
  reachesAt,
  resultOf,
  rowsWith,
  runs,
  runsOfStrategy,
  scored,
  scoreOf,
  testScoreOf,
  trials,
  trialsAt,
  wereRun,
} from "./trials.js";
import { data } from "./unpack.js";

const NEIGHBOURS = 6;
const MOST_RESULTS = 40;

const trialsSoFar = (point) => trialsAt(point).filter((trial) => trials.step[trial] <= state.time);

function resultCard(trial) {
  const { evaluations } = data;
  const [run, rows] = [trials.run[trial], rowsWith(evaluations.trial, trial)];
  const where = (row) =>
    ["fold", "seed", "budget"]
      .filter(
        (name) =>
          evaluations[name][row] !== null && new Set(rows.map((other) => evaluations[name][other])).size > 1,
      )
      .map((name) => `${name} ${shortValue(String(evaluations[name][row]))}`)
      .join(", ");
  const inOrder = (a, b) =>
    (evaluations.fold[a] ?? "").localeCompare(evaluations.fold[b] ?? "", "en", { numeric: true });
  const outcome = (row) =>
    evaluations.loss[row] === null ? evaluations.status[row] : rounded(scored(run, evaluations.loss[row]));
  const errors = [...new Set(rows.map((row) => evaluations.error[row]))].filter(Boolean);
  return el(
    "div",
    { className: "result" },
    el("p", {}, swatch(runColour(run)), `${nameOf(trial)}: `, el("b", {}, resultOf(trial))),
    rows.length > 1 &&
      el(
        "ul",
        { className: "folds" },
        rows
          .toSorted(inOrder)
          .slice(0, MOST_RESULTS)
          .map((row) => el("li", {}, el("span", {}, where(row) && `${where(row)}: `), outcome(row))),
      ),
    errors.map((error) => el("p", { className: "error" }, error)),
  );
}

// Two values that differ never read the same.
function valuesApart(values) {
  const numbers = values.map(asNumber);
  const digits = numbers.includes(null) ? 4 : digitsApart(...numbers);
  return values.map((value) => (value === undefined ? "–" : shortValue(value, digits)));
}

function differencePart(before, point) {
  const rows = differences(before, point).map(([name, ...values]) => [name, ...valuesApart(values)]);
  const bests = [before, point].map((each) => trialsSoFar(each)[0]);
  const digits = digitsApart(...bests.map((trial) => (trial === undefined ? null : scoreOf(trial))));
  const results = [
    "result",
    ...bests.map((trial) => el("b", {}, trial === undefined ? "untried" : resultOf(trial, digits))),
  ];
  return part(
    "difference",
    `${counted(rows.length, "difference")} from the previous pick`,
    grid(["", "previous", "this"], runs.length ? [results, ...rows] : rows),
  );
}

function neighbourItem(point, other) {
  const changes = differences(point, other).map(([name, ...values]) =>
    values[1] === undefined ? null : `${quoted(shortName(name))}=${quoted(valuesApart(values)[1])}`,
  );
  const named = changes.filter(Boolean).slice(0, 3);
  const more = changes.length > named.length ? ` and ${changes.length - named.length} more` : "";
  const text = named.length ? named.join(", ") + more : summaryOf(other);
  const [trial] = trialsSoFar(other);
  return el(
    "li",
    {},
    button(breakable(text), () => pick(other), { className: "link", title: summaryOf(other) }),
    runs.length > 0 && el("span", {}, ` ${trial === undefined ? "untried" : resultOf(trial)}`),
  );
}

function cullersOf(point) {
  const lacks = (_, strategy) =>
    !reachesAt(runsOfStrategy(strategy), state.time).some((reach) => isWithin(reach, point));
  const names = data.strategies.filter(lacks);
  return (
    names.length > 0 && el("p", { id: "cullers", className: "hint" }, `Out of reach of ${names.join(", ")}.`)
  );
}

const testNote = (tried) =>
  tried.some((trial) => runs[trials.run[trial]].testLoss !== null) &&
  tried.every((trial) => testScoreOf(trial) === null) &&
  el("p", { className: "hint" }, "It has no test loss: only each run's best is scored on the test rows.");

function pipelineParts(point) {
  const [tried, [title, source]] = [trialsSoFar(point), sourceOf(point)];
  const candidates = [...wereRun(trialsInView()).map((trial) => trials.point[trial]), ...samplesInView()];
  const neighbours = nearestTo(point, candidates, state.layout, NEIGHBOURS).map((other) =>
    neighbourItem(point, other),
  );
  const results = tried.length
    ? tried.slice(0, MOST_RESULTS).map(resultCard)
    : el(
        "p",
        {},
        trialsAt(point).length ? "Not yet tried at this step." : "Untried: no run has evaluated it.",
      );
  return [
    el(
      "h2",
      {},
      predictorOf(point) ?? "Pipeline",
      button("Close", () => pick(null)),
    ),
    state.previous !== null && !data.descent && differencePart(state.previous, point),
    ...treeParts(point, state.previous),
    runs.length > 0 && part("results", "Results", results, cullersOf(point), testNote(tried)),
    part("source", title, copyable({ [title]: source })),
    neighbours.length > 0 &&
      part(
        "neighbours",
        `Nearest ${state.samples ? "pipelines" : "trials"}, by what differs`,
        el("ul", {}, neighbours),
      ),
  ];
}

export function showDetails() {
  const holder = Object.assign(byId("details"), { tabIndex: -1 });
  watch([...VIEWING, "picked", "samples", "layout", "dark"], () => {
    const hadFocus = byId("left").contains(document.activeElement);
    holder.hidden = state.picked === null;
    fill(holder, holder.hidden ? [] : pipelineParts(state.picked));
    if (hadFocus)
      (holder.hidden ? byId("best-pipeline") : holder)?.focus({
        preventScroll: !holder.hidden,
      });
  });
  watch(["picked"], () => bringIntoView(holder));
}
