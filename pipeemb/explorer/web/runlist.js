// Switching strategies and their runs on and off, each beside its best score so far.

import { categoryColour } from "./colours.js";
import { breakable, byId, el, rounded, swatch } from "./dom.js";
import { state, tick, watch } from "./state.js";
import { allRuns, pathUntil, runs, runsOfStrategy, scored } from "./trials.js";
import { data } from "./unpack.js";

function runSwitch(name, own, mark) {
  const [box, best] = [el("input", { type: "checkbox" }), el("output")];
  box.onchange = () =>
    tick(allRuns.filter((run) => (own.includes(run) ? box.checked : state.shown.includes(run))));
  watch(["shown"], () => {
    const on = own.filter((run) => state.shown.includes(run)).length;
    Object.assign(box, { checked: on === own.length, indeterminate: on > 0 && on < own.length });
  });
  watch(["time"], () => {
    const scores = own.map((run) => scored(run, pathUntil(run, state.time).at(-1)?.loss ?? null));
    const found = scores.filter((score) => score !== null);
    best.textContent = rounded(found.length ? found.reduce((a, b) => a + b) / found.length : null);
  });
  best.title = `Best ${runs[own[0]].metric}${own.length > 1 ? ", mean of the runs" : ""}`;
  return el("label", { title: runs[own[0]].reason }, box, mark, el("span", {}, breakable(name)), best);
}

export function showRuns() {
  byId("runs-note").textContent =
    runs.length > data.strategies.length ? "with the mean of their bests" : "with best so far";
  data.strategies.forEach((name, strategy) => {
    const own = runsOfStrategy(strategy);
    const each =
      own.length > 1 &&
      el(
        "details",
        {},
        el("summary", {}, `${own.length} runs`),
        own.map((run) => runSwitch(runs[run].name, [run])),
      );
    byId("runs").append(el("li", {}, runSwitch(name, own, swatch(categoryColour(strategy))), each));
  });
}
