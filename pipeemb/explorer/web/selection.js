// A lassoed region: what its pipelines share, their losses, and each strategy's visits.

import { drawHistogram } from "./charts.js";
import { categoryColour } from "./colours.js";
import { downloadCsv } from "./csv.js";
import { sharedBy } from "./describe.js";
import { button, byId, counted, el, grid, percent, rounded, swatch } from "./dom.js";
import { visitsSoFar } from "./paint.js";
import { points, shortValue } from "./pipelines.js";
import { median } from "./runlist.js";
import { isInFocus, runsInView, state, update, watch } from "./state.js";
import { measure, rowsWith, runs, scoreOf, visits } from "./trials.js";
import { data } from "./unpack.js";

const SETTLING = 120;
const histogram = el("div", { id: "histogram" });
const scoresOf = (some) => some.map(scoreOf).filter((score) => score !== null);

function traitsTable(members) {
  const rows = sharedBy(members).map(({ name, text, share, usual }) => [
    name,
    shortValue(text),
    percent(share),
    percent(usual),
  ]);
  return rows.length
    ? grid(["setting", "value", "here", "on the map"], rows, "traits")
    : el("p", {}, "Nothing sets them apart.");
}

function visitsTable(all) {
  const groups = [...Map.groupBy(all, (visit) => runs[visits.run[visit]].strategy)].sort(([a], [b]) => a - b);
  const rows = groups.map(([strategy, own]) => {
    const here = own.filter((visit) => isInFocus(visits.point[visit]));
    const scores = scoresOf(here);
    const { sign } = runs[visits.run[own[0]]];
    const best = scores.length ? scores.reduce((a, b) => (sign * b < sign * a ? b : a)) : null;
    const name = [swatch(categoryColour(strategy)), data.strategies[strategy]];
    return [name, here.length, percent(here.length / own.length), rounded(best), rounded(median(scores))];
  });
  return grid(["run", "visits", "of its", "best", "median"], rows, "visits");
}

function drawSelection() {
  const holder = byId("selection");
  holder.hidden = !state.selected;
  if (!state.selected) return;
  const all = visitsSoFar(runsInView());
  const tried = all.filter((visit) => isInFocus(visits.point[visit]));
  const visited = new Set(tried.map((visit) => visits.point[visit]));
  const members = rowsWith(state.selected, 1).filter(
    (point) => isInFocus(point) && (point < points.land || visited.has(point)),
  );
  const scores = measure ? scoresOf(tried) : [];
  const actions = el(
    "div",
    {},
    button("Export CSV", () => downloadCsv(members, tried), { id: "export" }),
    button("Clear", () => update({ selected: null })),
  );
  holder.replaceChildren(
    el("h2", {}, counted(members.length, "pipeline"), actions),
    el("h3", {}, "What they share"),
    traitsTable(members),
    ...(all.length ? [el("h3", {}, "Visits and their results"), visitsTable(all)] : []),
    ...(scores.length > 1 ? [histogram] : []),
  );
  if (scores.length > 1) drawHistogram(histogram, scores);
}

export function showSelection() {
  let waiting;
  watch(["selected", "matches", "shown", "sides"], drawSelection);
  watch(["selected"], () => byId("inspector").scrollTo(0, 0));
  watch(["time"], () => {
    clearTimeout(waiting);
    waiting = setTimeout(drawSelection, SETTLING);
  });
}
