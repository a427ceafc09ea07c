// Colourings. Each gives the colour of a point of the land and of a visit, and its own legend.

import { rounded } from "./dom.js";
import { asNumber, pointCount, predictorOf, settingOf } from "./pipelines.js";
import { direction, measure, runs, visits } from "./trials.js";
import { data } from "./unpack.js";

// Okabe and Ito's colours and then Tol's, both chosen to stay apart for colour-blind readers.
const PALETTE =
  "#0072b2 #e69f00 #009e73 #d55e00 #cc79a7 #56b4e9 #882255 #332288 #999933 #44aa99 #117733 #aa4499".split(
    " ",
  );
const VIRIDIS = [
  [68, 1, 84],
  [71, 45, 123],
  [59, 82, 139],
  [44, 114, 142],
  [33, 145, 140],
  [40, 174, 128],
  [94, 201, 98],
  [173, 220, 48],
  [253, 231, 37],
];
const MOST_NUMBERS_LISTED = 10;
const MOST_IN_LEGEND = 40;

export const INK = "#1f2933";
export const LAND = "#aecbe8";
export const CULLED = "#cfcfcf";
const UNUSED = "#dbe2e9";

const SHADES = Array.from({ length: 65 }, (_, shade) => {
  const [below, part] = [Math.min(shade >> 3, 7), shade / 8 - Math.min(shade >> 3, 7)];
  const channels = VIRIDIS[below].map((low, at) => Math.round(low + part * (VIRIDIS[below + 1][at] - low)));
  return `#${channels.map((channel) => channel.toString(16).padStart(2, "0")).join("")}`;
});

const shadeAt = (share) => SHADES[Math.round(64 * Math.min(1, Math.max(0, share)))];
export const categoryColour = (index) => PALETTE[index % PALETTE.length];
export const runColour = (run) => categoryColour(runs[run].strategy);

function byPoint(title, colourOf, legend) {
  return { title, land: colourOf, visit: (visit) => colourOf(visits.point[visit]), ...legend };
}

function byLoss() {
  const [best, worst] = data.usualLosses;
  const common = { land: () => LAND, ramp: SHADES };
  if (!measure) {
    return {
      ...common,
      title: "Rank within its run",
      ends: ["best", "worst"],
      visit: (visit) => shadeAt(visits.rank[visit]),
    };
  }
  return {
    ...common,
    title: `${measure.metric} (${direction(measure)})`,
    ends: [
      rounded(best * measure.sign),
      rounded(worst * measure.sign) +
        (visits.estimate.some((loss) => loss !== null && loss > worst) ? " or worse" : ""),
    ],
    visit: (visit) => shadeAt((visits.estimate[visit] - best) / (worst - best)),
  };
}

function byValue(title, valueAt) {
  const values = Array.from({ length: pointCount }, (_, point) => valueAt(point));
  const distinct = [...new Set(values)].filter((value) => value !== undefined);
  const numbers = distinct.filter((value) => asNumber(value) !== null).sort((a, b) => a - b);
  const words = distinct.filter((value) => asNumber(value) === null).sort();
  const graded = numbers.length > 2;
  const colours = new Map(words.map((word, at) => [word, categoryColour(graded ? 2 * at + 3 : at)]));
  // By rank, which needs no knowledge of whether the scale is logarithmic.
  numbers.forEach((value, at) => {
    colours.set(value, graded ? shadeAt(at / (numbers.length - 1)) : categoryColour(words.length + at));
  });
  const many = numbers.length > MOST_NUMBERS_LISTED;
  const entries = [...(many ? [] : numbers), ...words]
    .slice(0, MOST_IN_LEGEND)
    .map((value) => [colours.get(value), value]);
  if (values.includes(undefined)) entries.push([UNUSED, "not used"]);
  const ends = many && [0, numbers.length >> 1, numbers.length - 1].map((at) => rounded(Number(numbers[at])));
  return byPoint(title, (point) => colours.get(values[point]) ?? UNUSED, {
    entries,
    ramp: many && SHADES,
    ends,
  });
}

export const rankedPredictors = data.space.predictors.filter((name) => Object.hasOwn(data.ranks, name));

function byRank() {
  const ranks = rankedPredictors.map((name) => data.ranks[name]);
  const [best, worst] = [Math.min(...ranks), Math.max(...ranks)];
  const colours = new Map(
    rankedPredictors.map((name, at) => [name, shadeAt((ranks[at] - best) / (worst - best || 1))]),
  );
  const entries = ranks.length < data.space.predictors.length ? [[UNUSED, "not in the meta-knowledge"]] : [];
  const legend = { ramp: SHADES, ends: [`${best.toFixed(1)} (best)`, worst.toFixed(1)], entries };
  return byPoint(
    "Mean rank in the meta-knowledge",
    (point) => colours.get(predictorOf(point)) ?? UNUSED,
    legend,
  );
}

function byKept() {
  const entries = [
    [PALETTE[0], "kept by all runs shown"],
    [PALETTE[1], "kept by some"],
    [CULLED, "culled by all"],
  ];
  return {
    title: "Kept and culled",
    entries,
    land: (_, kept) => entries[kept === 1 ? 0 : 1][0],
    visit: () => "#ffffff",
  };
}

function byRun() {
  const entries = data.strategies.map((name, strategy) => [categoryColour(strategy), name]);
  return {
    title: "Run or strategy",
    entries,
    land: () => LAND,
    visit: (visit) => runColour(visits.run[visit]),
  };
}

const COLOURINGS = {
  loss: byLoss,
  run: byRun,
  rank: byRank,
  kept: byKept,
  predictor: () => byValue("Predictor", predictorOf),
};
let latestColouring = {};

export function colouring(key) {
  if (latestColouring.key !== key) {
    const name = key.replace(/^setting:/, "");
    // To leave out a step is a choice like any other.
    const absent = data.space.roles.includes(name) ? "none" : undefined;
    const made =
      name === key ? COLOURINGS[key]() : byValue(name, (point) => settingOf(point, name) ?? absent);
    latestColouring = { key, ...made };
  }
  return latestColouring;
}
