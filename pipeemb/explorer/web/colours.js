// Colourings. Each gives the colour of an untried sample and of a trial, and its own legend.

import { asNumber, rounded } from "./dom.js";
import { channels } from "./dots.js";
import { columnsByName, pointCount, predictorOf, valueIn } from "./parameters.js";
import { derived, state } from "./state.js";
import { tone } from "./theme.js";
import { direction, lossesCompare, measure, reachesAt, runs, trials } from "./trials.js";
import { bytesOf, data } from "./unpack.js";

// Each is [light, dark]. On the dark page every colour is light enough to show, and the best is the brightest.
const inBoth = (...lists) => {
  const both = lists.map((list) => list.split(" "));
  return () => both[Number(state.dark)];
};
// Okabe and Ito's colours and then Tol's, both chosen to stay apart for colour-blind readers.
const palette = inBoth(
  "#0072b2 #e69f00 #009e73 #d55e00 #cc79a7 #56b4e9 #882255 #332288 #999933 #44aa99 #117733 #aa4499",
  "#3b8fe0 #e69f00 #19b88a #f0702a #e08fbd #a6dcff #d9517f #9585f2 #b8b845 #6fd6c4 #6cbf45 #cf6fe0",
);
const viridis = inBoth(
  "#440154 #472d7b #3b528b #2c728e #21918c #28ae80 #5ec962 #addc30 #fde725",
  "#fde725 #addc30 #5ec962 #2bb5a5 #4597d1 #8a78dd",
);
// Results are warm, as in the figures, so that they stand out from the cool terrain.
const warm = inBoth("#5c0a2e #c22f38 #f58a4f #fbd097", "#ffe2a8 #f9a15c #e8635a #c4508a");
const MOST_NUMBERS_LISTED = 10;
const MOST_IN_LEGEND = 40;

// `count` colours, as channels, evenly along a ramp.
export const shadesOf = (ramp, count) =>
  Array.from({ length: count }, (_, shade) => {
    const stops = ramp.map(channels);
    const along = (shade * (stops.length - 1)) / (count - 1);
    const below = Math.min(Math.floor(along), stops.length - 2);
    return stops[below].map((low, at) => Math.round(low + (along - below) * (stops[below + 1][at] - low)));
  });

const hexOf = (shade) => `#${shade.map((channel) => channel.toString(16).padStart(2, "0")).join("")}`;
const hexShadesOf = (ramp) => shadesOf(ramp, 65).map(hexOf);
const numberShades = derived(["dark"], () => hexShadesOf(viridis()));
const shadeAt = (share, shades = numberShades()) => shades[Math.round(64 * Math.min(1, Math.max(0, share)))];
export const categoryColour = (index) => palette()[index % palette().length];
export const runColour = (run) => categoryColour(runs[run].strategy);

function byPoint(title, colourOf, legend) {
  return { title, sample: colourOf, trial: (trial) => colourOf(trials.point[trial]), ...legend };
}

function byLoss() {
  const [best, worst] = data.usualLosses;
  const common = { sample: () => tone("sample"), ramp: warm() };
  const shades = hexShadesOf(common.ramp);
  if (!lossesCompare) {
    return {
      ...common,
      title: "Rank within its task",
      ends: ["best", "worst"],
      trial: (trial) => shadeAt(trials.rank[trial], shades),
    };
  }
  return {
    ...common,
    title: `${measure.metric} (${direction(measure)})`,
    ends: [
      rounded(best * measure.sign),
      rounded(worst * measure.sign) +
        (trials.estimate.some((loss) => loss !== null && loss > worst) ? " or worse" : ""),
    ],
    trial: (trial) => shadeAt((trials.estimate[trial] - best) / (worst - best), shades),
  };
}

// Of more words than there are colours, those tried most have their own, so that no colour names two.
function mostTried(words, values) {
  if (words.length <= palette().length || !runs.length) return words;
  const times = Map.groupBy(trials.point, (point) => values[point]);
  const tried = words.filter((word) => times.has(word));
  return tried.sort((a, b) => times.get(b).length - times.get(a).length).slice(0, palette().length);
}

function byValue(title, valueAt) {
  const values = Array.from({ length: pointCount }, (_, point) => valueAt(point));
  const distinct = [...new Set(values)].filter((value) => value !== undefined);
  const numbers = distinct.filter((value) => asNumber(value) !== null).sort((a, b) => a - b);
  const allWords = distinct.filter((value) => asNumber(value) === null).sort();
  const words = mostTried(allWords, values);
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
  const rest = [words.length < allWords.length && "other", values.includes(undefined) && "not used"];
  if (rest.some(Boolean)) entries.push([tone("unused"), rest.filter(Boolean).join(" or ")]);
  const ends = many && [0, numbers.length >> 1, numbers.length - 1].map((at) => rounded(Number(numbers[at])));
  return byPoint(title, (point) => colours.get(values[point]) ?? tone("unused"), {
    entries,
    ramp: many && viridis(),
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
  const entries =
    ranks.length < data.space.predictors.length ? [[tone("unused"), "not in the meta-knowledge"]] : [];
  const legend = { ramp: viridis(), ends: [`${best.toFixed(1)} (best)`, worst.toFixed(1)], entries };
  return byPoint(
    "Mean rank in the meta-knowledge",
    (point) => colours.get(predictorOf(point)) ?? tone("unused"),
    legend,
  );
}

const holdings = data.reaches.map(({ holds }) => holds && bytesOf(holds));
export const isWithin = (reach, point) => holdings[reach]?.[point] !== 0;

// By whether each run's space really holds the pipeline, in tones that no strategy has.
function byKept(reaches) {
  const [all, some, none] = ["markOfAll", "markOfSome", "markOfNone"].map(tone);
  function colourOf(point) {
    const count = reaches.reduce((sum, reach) => sum + isWithin(reach, point), 0);
    return count === reaches.length ? all : count ? some : none;
  }
  const words =
    reaches.length > 1 ? ["kept by all runs shown", "kept by some", "culled by all"] : ["kept", "", "culled"];
  const entries = [all, some, none].map((colour, at) => [colour, words[at]]).filter(([, text]) => text);
  return byPoint("Kept and culled", colourOf, { entries, coversAll: true });
}

function byRun() {
  const entries = data.strategies.map((name, strategy) => [categoryColour(strategy), name]);
  return {
    title: "Run or strategy",
    entries,
    sample: () => tone("sample"),
    trial: (trial) => runColour(trials.run[trial]),
  };
}

const COLOURINGS = {
  loss: byLoss,
  run: byRun,
  rank: byRank,
  predictor: () => byValue("Predictor", predictorOf),
};

const colouring = derived(["colour", "dark"], () => {
  const name = state.colour.replace(/^setting:/, "");
  const column = columnsByName.get(name);
  return name === state.colour ? COLOURINGS[name]() : byValue(name, (point) => valueIn(column, point));
});

// For a picture of these runs.
export const colouringOf = (shown) =>
  state.colour === "kept" ? byKept(reachesAt(shown, state.time)) : colouring();
