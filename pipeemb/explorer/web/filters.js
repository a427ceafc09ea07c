// The bar that shows what the selection is made of, with the search box and the slider that add to it.

import { button, byId, counted, fill } from "./dom.js";
import { readQuery } from "./query.js";
import { SELECTING, samplesInView, selection, setFilter } from "./selection.js";
import { state, update, watch } from "./state.js";
import { hintFor, QueryError } from "./terms.js";
import { allTrials, countOf, runs, trials } from "./trials.js";

const TYPING_PAUSE = 150;

export function selectedCount() {
  const chosen = selection();
  if (!runs.length) return counted(chosen.samples.length, "pipeline");
  return (
    countOf(chosen.trials) +
    (state.samples ? ` and ${chosen.samples.length.toLocaleString("en")} untried` : "")
  );
}

const findsNothing = ({ holds }) =>
  !allTrials.some((trial) => holds(trials.point[trial], trial)) &&
  !samplesInView().some((point) => holds(point, null));

function showSearch() {
  const [box, problem] = [byId("search"), byId("problem")];
  let [waiting, applied] = [null, false];
  function complain(text) {
    problem.textContent = text;
    box.ariaInvalid = Boolean(text);
  }
  function search() {
    let holds = null;
    clearTimeout(waiting);
    complain("");
    byId("hint").textContent = "";
    try {
      const read = readQuery(box.value);
      const idle = read.terms.find(findsNothing);
      holds = read.holds;
      if (idle) byId("hint").textContent = hintFor(idle.words);
    } catch (error) {
      if (!(error instanceof QueryError)) throw error;
      complain(`Not understood: ${error.message}`);
    }
    applied = Boolean(holds);
    setFilter("search", holds && { label: box.value.trim(), holds });
  }
  box.oninput = () => {
    clearTimeout(waiting);
    waiting = setTimeout(search, TYPING_PAUSE);
  };
  box.onkeydown = ({ key }) => {
    if (key === "Enter") search();
  };
  watch(["filters"], () => {
    if (applied && !state.filters.has("search"))
      [box.value, byId("hint").textContent, applied] = ["", "", false];
  });
}

export function showFilters() {
  const slider = byId("best");
  const chip = (label, remove) => button(label, remove, { className: "chip", title: `Remove ${label}` });
  showSearch();
  slider.oninput = () => update({ best: slider.valueAsNumber });
  watch(["filters", "best"], () => {
    slider.value = state.best;
    byId("best-label").textContent = `${state.best}%`;
    fill(
      byId("chips"),
      [...state.filters].map(([key, { label }]) => chip(label, () => setFilter(key, null))),
      state.best < 100 && chip(`best ${state.best}%, with ties`, () => update({ best: 100 })),
    );
  });
  watch(SELECTING, () => {
    byId("matches").textContent = selection().active ? selectedCount() : "";
  });
}
