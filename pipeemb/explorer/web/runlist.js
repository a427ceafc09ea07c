// Switching strategies and their runs on and off, and picking a task, an optimiser or a seed.

import { categoryColour } from "./colours.js";
import { breakable, byId, el, rounded, swatch } from "./dom.js";
import { inPool, state, tick, update, watch } from "./state.js";
import { allRuns, isOneTask, pathUntil, runs, runsOfStrategy, scored } from "./trials.js";
import { data } from "./unpack.js";

const MOST_LISTED_RUNS = 60;

function meanBest(own) {
  const scores = own.map((run) => scored(run, pathUntil(run, state.time).at(-1)?.loss ?? null));
  const found = scores.filter((score) => score !== null);
  return found.length ? found.reduce((a, b) => a + b) / found.length : null;
}

function runSwitch(name, own, mark) {
  const [box, best] = [el("input", { type: "checkbox" }), el("output")];
  box.onchange = () =>
    tick(allRuns.filter((run) => (own.includes(run) ? box.checked : state.shown.includes(run))));
  watch(["shown"], () => {
    const on = own.filter((run) => state.shown.includes(run)).length;
    Object.assign(box, { checked: on === own.length, indeterminate: on > 0 && on < own.length });
  });
  watch(["time", "pool"], () => {
    const standing = data.standings?.[runs[own[0]].strategy];
    best.textContent = isOneTask(inPool(own))
      ? rounded(meanBest(inPool(own)))
      : (standing?.toFixed(2) ?? "–");
  });
  return el("label", { title: runs[own[0]].reason }, box, mark, el("span", {}, breakable(name)), best);
}

function picker(title, values, onchange) {
  const options = values.map(([value, text]) => el("option", { value }, text));
  const select = el(
    "select",
    { id: `pick-${title.toLowerCase()}`, onchange },
    el("option", { value: "" }, "all"),
    options,
  );
  return [select, el("label", { hidden: values.length < 2 }, title, select)];
}

function showPickers() {
  const seeds = [...new Set(runs.map(({ seed }) => seed))].sort((a, b) =>
    a.localeCompare(b, "en", { numeric: true }),
  );
  const isPicked = ({ value }, own) => !value || value === String(own);
  const repool = () =>
    update({
      pool: allRuns.filter((run) => isPicked(task, runs[run].task) && isPicked(seed, runs[run].seed)),
    });
  const alone = () => tick(allRuns.filter((run) => isPicked(optimiser, runs[run].strategy)));
  const [task, ofTask] = picker("Task", [...data.tasks.entries()], repool);
  const [optimiser, ofOptimiser] = picker(
    "Optimiser",
    data.standings ? [...data.strategies.entries()] : [],
    alone,
  );
  const [seed, ofSeed] = picker(
    "Seed",
    runs.length > data.strategies.length ? seeds.map((each) => [each, each]) : [],
    repool,
  );
  byId("pickers").append(ofTask, ofOptimiser, ofSeed);
  watch(["shown"], () => {
    const ticked = new Set(state.shown.map((run) => runs[run].strategy));
    optimiser.value = ticked.size === 1 && data.standings ? [...ticked][0] : "";
  });
}

export function showRuns() {
  showPickers();
  watch(["pool"], () => {
    const isRanked = data.standings && !isOneTask(state.pool);
    const several = state.pool.length > data.strategies.length;
    byId("runs-note").textContent =
      `with ${isRanked ? "their mean rank" : several ? "the mean of their bests" : "the best so far"}`;
  });
  data.strategies.forEach((name, strategy) => {
    const [own, mark] = [runsOfStrategy(strategy), swatch(categoryColour(strategy))];
    const each =
      own.length > 1 &&
      !data.standings &&
      runs.length <= MOST_LISTED_RUNS &&
      el(
        "details",
        {},
        el("summary", {}, `${own.length} runs`),
        own.map((run) => runSwitch(runs[run].name, [run])),
      );
    byId("runs").append(el("li", {}, runSwitch(name, own, mark), each));
    watch(["dark"], () => {
      mark.style.background = categoryColour(strategy);
    });
  });
}
