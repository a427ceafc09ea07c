// Choosing a colouring, and the key to it and to the marks.

import { colouring, rankedPredictors } from "./colours.js";
import { byId, el, swatch } from "./dom.js";
import { FAILURES } from "./paint.js";
import { state, update, watch } from "./state.js";
import { paths, runs, visits } from "./trials.js";
import { data } from "./unpack.js";

function colourOptions() {
  const { predictors, roles, settings } = data.space;
  const named = (names) => names.map((name) => [`setting:${name}`, name]);
  const groups = {
    Results: [
      runs.length && ["loss", "loss or score"],
      runs.length && ["run", "run or strategy"],
      runs.length && ["kept", "kept and culled"],
      rankedPredictors.length && ["rank", "meta-knowledge rank"],
    ],
    Components: [predictors.length && ["predictor", "predictor"], ...named(roles)],
    Parameters: named(settings.filter((name) => !roles.includes(name))),
  };
  return Object.entries(groups)
    .map(([label, options]) =>
      el(
        "optgroup",
        { label },
        options.filter(Boolean).map(([value, text]) => el("option", { value }, text)),
      ),
    )
    .filter((group) => group.children.length);
}

function drawLegend() {
  const { title, ramp, ends, entries = [] } = colouring(state.colour);
  const bar =
    ramp &&
    el(
      "div",
      { className: "ramp" },
      swatch(`linear-gradient(to right, ${ramp})`),
      el(
        "p",
        {},
        ends.map((end) => el("span", {}, end)),
      ),
    );
  byId("legend-title").textContent = title;
  byId("legend").replaceChildren(
    bar || "",
    el(
      "ul",
      {},
      entries.map(([colour, text]) => el("li", {}, swatch(colour), text)),
    ),
  );
}

function marks() {
  const statuses = [...new Set(visits.status)];
  const unfinished = statuses.filter((status) => status !== "ok" && !FAILURES.includes(status));
  return [
    ["·", "a pipeline of the space", true],
    ["●", "tried", statuses.includes("ok")],
    ["×", "failed", FAILURES.some((status) => statuses.includes(status))],
    ["○", unfinished.join(" or "), unfinished.length],
    ["□", "start of the path", runs.length],
    ["★", "best so far", runs.length],
    ["◇", "rest of the Pareto set", paths.some((path) => path.some(({ front }) => front.length > 1))],
    ["◌", "grey and dashed: culled", data.reaches.some((reach) => reach.islands.includes(false))],
  ].filter(([, , occurs]) => occurs);
}

export function showLegend() {
  const chooser = byId("colour");
  chooser.append(...colourOptions());
  chooser.value = state.colour;
  chooser.selectedIndex = Math.max(0, chooser.selectedIndex);
  chooser.onchange = () => update({ colour: chooser.value });
  chooser.onchange();
  byId("marks").append(
    ...marks().map(([glyph, meaning]) => el("li", {}, el("i", { className: "glyph" }, glyph), meaning)),
  );
  watch(["colour"], drawLegend);
}
