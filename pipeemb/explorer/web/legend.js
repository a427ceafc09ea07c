// Choosing what the map shows, and the key to its colours and marks.

import { colouring, rankedPredictors } from "./colours.js";
import { breakable, byId, el, fill, swatch } from "./dom.js";
import { columns } from "./parameters.js";
import { state, update, watch } from "./state.js";
import { tone } from "./theme.js";
import { allTrials, hasFailed, hasPartials, paths, runs, trials } from "./trials.js";
import { data } from "./unpack.js";

function colourOptions() {
  const { predictors, predictorParameter } = data.space;
  const [roles, settings] = [true, false].map((picks) =>
    columns.filter(({ picksComponent }) => picksComponent === picks).map(({ name }) => name),
  );
  const named = (names) => names.map((name) => [`setting:${name}`, name]);
  const steps = roles.filter(
    (name) => ![predictorParameter, "predictor"].includes(name) || !predictors.length,
  );
  const groups = {
    Results: [
      runs.length && ["loss", "loss or score"],
      runs.length && ["run", "run or strategy"],
      runs.length && ["kept", "kept and culled"],
      rankedPredictors.length && ["rank", "meta-knowledge rank"],
    ],
    Components: [predictors.length && ["predictor", predictorParameter ?? "predictor"], ...named(steps)],
    Parameters: named(settings),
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

const colourBar = (ramp, ends) =>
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

function drawLegend() {
  const { title, ramp, ends, entries = [] } = colouring();
  const items = entries.map(([colour, text]) => el("li", {}, swatch(colour), breakable(text)));
  fill(byId("legend-title"), breakable(title));
  fill(byId("legend"), ramp && colourBar(ramp, ends), el("ul", {}, items));
}

function drawTerrainKey() {
  const { terrain } = state.layout;
  byId("terrain-switch").hidden = !terrain || state.colour === "kept";
  fill(
    byId("terrain-key"),
    !byId("terrain-switch").hidden &&
      state.terrain && [
        colourBar(tone("terrain"), ["better", "worse"]),
        el("p", { className: "hint" }, terrain.source),
      ],
  );
}

function drawMarks() {
  const withoutScore = allTrials.filter((trial) => trials.loss[trial] === null && !hasFailed(trial));
  const unfinished = [...new Set(withoutScore.map((trial) => trials.status[trial]))];
  const marks = [
    ["·", "untried sample", state.samples],
    ["●", "trial", trials.complete.includes(1)],
    ["▲", "partial (folds or budget)", hasPartials],
    ["×", "failed", allTrials.some(hasFailed)],
    ["○", unfinished.join(" or "), unfinished.length],
    [
      "□",
      data.descent?.ancestries.some((line) => line.length) ? "founder of the best" : "path's start",
      runs.length,
    ],
    ["★", "best so far", runs.length],
    ["◇", "rest of the Pareto set", paths.some((path) => path.some(({ front }) => front.length > 1))],
    ["▒", "grey ground: culled", state.layout.reaches.some(({ shares }) => shares)],
  ];
  const item = ([glyph, meaning]) => el("li", {}, el("i", { className: "glyph" }, glyph), meaning);
  fill(byId("marks"), marks.filter(([, , occurs]) => occurs).map(item));
}

export function showLegend() {
  const [colours, layouts] = [byId("colour"), byId("layout")];
  colours.append(...colourOptions());
  colours.value = state.colour;
  colours.selectedIndex = Math.max(0, colours.selectedIndex);
  colours.onchange = () => update({ colour: colours.value });
  colours.onchange();
  layouts.append(...data.layouts.map(({ name }) => el("option", {}, name)));
  layouts.parentElement.hidden = data.layouts.length < 2;
  layouts.onchange = () =>
    update({ layout: data.layouts[layouts.selectedIndex], view: { x: 0, y: 0, zoom: 1 } });
  for (const key of ["terrain", "samples"])
    Object.assign(byId(key), { checked: state[key], onchange: () => update({ [key]: byId(key).checked }) });
  watch(["colour", "dark"], drawLegend);
  watch(["colour", "layout", "terrain", "dark"], drawTerrainKey);
  watch(["layout", "samples"], drawMarks);
}
