// Choosing what the map shows, and the key to its colours and marks.

import { categoryColour, colouringOf, rankedPredictors } from "./colours.js";
import { breakable, byId, el, fill, swatch } from "./dom.js";
import { columns } from "./parameters.js";
import { MOST_PATHS, MOST_STARS } from "./paths.js";
import { runsInView, state, update, watch } from "./state.js";
import { tone } from "./theme.js";
import {
  allTrials,
  hasFailed,
  hasFront,
  hasPartials,
  isEstimated,
  reachesAt,
  runs,
  trials,
} from "./trials.js";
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
  const { title, ramp, ends, entries = [] } = colouringOf(runsInView());
  const items = entries.map(([colour, text]) => el("li", {}, swatch(colour), breakable(text)));
  fill(byId("legend-title"), breakable(title));
  fill(byId("legend"), ramp && colourBar(ramp, ends), el("ul", {}, items));
}

// A phone has the list of runs far below the map, whose paths and stars are in their colours.
function drawRunKey() {
  const shown = [...new Set(runsInView().map((run) => runs[run].strategy))];
  const item = (at) => el("li", {}, swatch(categoryColour(at)), breakable(data.strategies[at]));
  const isNeeded = runs.length > 1 && shown.length <= MOST_PATHS && state.colour !== "run";
  fill(byId("run-key"), isNeeded && shown.map(item));
}

function drawTerrainKey() {
  const { terrain } = state.layout;
  byId("terrain-switch").hidden = !terrain || state.colour === "kept";
  fill(
    byId("terrain-key"),
    !byId("terrain-switch").hidden &&
      state.terrain && [
        colourBar(tone("terrain"), [
          `ground: better${hasFront ? ` ${data.objectives[0].name}` : ""}`,
          "worse",
        ]),
        el("p", { className: "hint" }, terrain.source),
      ],
  );
}

const unfinished = allTrials.filter((trial) => trials.loss[trial] === null && !hasFailed(trial));
const [unscored, estimated] = [false, true].map((has) =>
  [
    ...new Set(unfinished.filter((trial) => isEstimated(trial) === has).map((trial) => trials.status[trial])),
  ].join(" or "),
);
const hasFailures = allTrials.some(hasFailed);

function drawMarks() {
  const [count, byKept] = [runsInView().length, state.colour === "kept"];
  const hasAncestry = data.descent?.ancestries.some((line) => line.length);
  const hasPaths = count > 0 && count <= MOST_PATHS && (hasAncestry || runs.some(({ ordered }) => ordered));
  const isCulled = state.layout.reaches.some(Boolean);
  const kept =
    reachesAt(runsInView(), state.time).length > 1
      ? "open to all these runs (green), to some (yellow) or to none (grey)"
      : "kept (green) or culled (grey)";
  const marks = [
    ["·", "untried sample", state.samples],
    ["●", "trial", trials.complete.includes(1)],
    ["▲", "partial (folds or budget)", hasPartials],
    ["×", "failed", hasFailures],
    ["○", `${estimated}, coloured by an estimate`, estimated],
    ["○", `${estimated ? "grey: " : ""}${unscored}`, unscored],
    ["□", hasAncestry ? "founder of the best" : "path's start", hasPaths],
    ["★", "best so far", count > 0 && count <= MOST_STARS],
    ["◇", "Pareto set", hasFront],
    ["▒", byKept ? `ground: ${kept}` : "grey ground: culled", isCulled],
    ["▨", "stripes: only part of it is kept", isCulled && (byKept || !state.layout.thinVeil)],
    ["", `Paths show for up to ${MOST_PATHS} runs.`, count > MOST_PATHS],
  ];
  const item = ([glyph, meaning]) => el("li", {}, glyph && el("i", { className: "glyph" }, glyph), meaning);
  fill(byId("marks"), marks.filter(([, , occurs]) => occurs).map(item));
}

export function showLegend() {
  const colours = byId("colour");
  colours.append(...colourOptions());
  colours.value = state.colour;
  colours.selectedIndex = Math.max(0, colours.selectedIndex);
  colours.onchange = () => update({ colour: colours.value });
  colours.onchange();
  for (const key of ["terrain", "samples"])
    Object.assign(byId(key), { checked: state[key], onchange: () => update({ [key]: byId(key).checked }) });
  watch(["colour", "dark", "pool", "shown", "sides", "time"], drawLegend);
  watch(["colour", "dark", "pool", "shown", "sides"], drawRunKey);
  watch(["colour", "layout", "terrain", "dark"], drawTerrainKey);
  watch(["layout", "samples", "colour", "pool", "shown", "sides", "time"], drawMarks);
}
