// What trials can be plotted by: a parameter, the score or another objective. Dragging along one brushes it.
//
// A scale has a `name`, `limits`, `ticks` as [place, text], and the place `at` which each trial is drawn.

import { axisOver, roundTicks } from "./chart.js";
import { asNumber, rounded } from "./dom.js";
import { placeIn } from "./parameters.js";
import { quoted } from "./pipelines.js";
import { setFilter } from "./selection.js";
import { state } from "./state.js";
import { allTrials, direction, lossesCompare, measure, objectiveOf, trials } from "./trials.js";
import { data } from "./unpack.js";

// From -0.5 to 0.5, and unrelated between the two ways, so that equal values spread evenly.
export const scatterOf = (number, way = 0) => ((number * [0.754878, 0.56984][way]) % 1) - 0.5;

const isIn = ([from, to], place) => from <= place && place <= to;
const rangeWords = (name, low, high) => `${quoted(name)} ${rounded(low)} to ${rounded(high)}`;

// With `unused`, pipelines in which it is inactive get a place of that name, before the others.
export function parameterScale(column, unused = false) {
  const { name, ranged, values, places, gap, codes } = column;
  const hasUnused = unused && trials.point.some((point) => !codes[point]);
  const aside = column.limits[0] - gap / 2;
  const placeOf = (point) => (hasUnused && !codes[point] ? aside : placeIn(column, point));
  // Pipelines that share a listed value are spread out, so that their number shows.
  const spreadAt = (place) => (ranged && place >= 0 && place <= 1.01 ? 0 : gap);
  function filterFor(span) {
    const inside = values.filter((_, at) => isIn(span, places[at] ?? NaN));
    const numbers = ranged ? inside.filter((value) => asNumber(value) !== null).map(Number) : [];
    const words = inside.slice(numbers.length).map((value) => `${quoted(name)}=${quoted(value)}`);
    if (numbers.length) words.unshift(rangeWords(name, numbers[0], numbers.at(-1)));
    if (hasUnused && isIn(span, aside)) words.push(`${quoted(name)} unused`);
    return {
      label: words.join(" or ") || `${quoted(name)} with no value`,
      holds: (point) => isIn(span, placeOf(point)),
    };
  }
  return {
    name,
    key: `brush:${name}`,
    limits: hasUnused ? [aside - gap / 2, column.limits[1]] : column.limits,
    ticks: hasUnused ? [[aside, "unused"], ...column.ticks] : column.ticks,
    placeOf,
    spreadAt,
    at(trial, spread = 0.5) {
      const place = placeOf(trials.point[trial]);
      return place + spread * spreadAt(place) * scatterOf(trial);
    },
    filterFor,
  };
}

function resultScale(name, title, places, axis) {
  const filterFor = (span) => ({
    label: rangeWords(name, ...span),
    holds: (_, trial) => trial !== null && isIn(span, places[trial]),
  });
  return { name, title, key: `result:${name}`, ...axis, at: (trial) => places[trial], filterFor };
}

// Trials with no result, or one past the plotted range, lie in a row of their own.
export function scoreScale() {
  const [best, worst] = lossesCompare ? data.plottedLosses : [0, 1];
  const sign = lossesCompare ? measure.sign : 1;
  const beyond = (share) => sign * (best + share * (worst - best));
  const places = Float64Array.from(lossesCompare ? trials.estimate : trials.rank, (loss) =>
    loss === null || loss > worst ? beyond(1.17) : sign * loss,
  );
  const hasOwnRow = places.includes(beyond(1.17));
  const series = [3, 4, 5, 8].map((count) => roundTicks([beyond(-0.06), beyond(1)], count));
  const ticks = series.find((each) => each.length > 1) ?? series[3];
  return resultScale(
    lossesCompare ? measure.metric : "rank",
    lossesCompare ? `${measure.metric} (${direction(measure)})` : "Rank within its task (lower is better)",
    places,
    {
      limits: [beyond(-0.06), beyond(hasOwnRow ? 1.24 : 1.05)].sort((a, b) => a - b),
      ticks: hasOwnRow ? [...ticks, [beyond(1.17), "worse"]] : ticks,
    },
  );
}

export function objectiveScale(objective) {
  const places = Float64Array.from(allTrials, (trial) => objectiveOf(objective, trial) ?? NaN);
  const title = `${objective.name} (${direction(objective)})`;
  return resultScale(objective.name, title, places, axisOver(places.filter(Number.isFinite)));
}

export const brushOn = (scale) => state.filters.get(scale.key)?.span;

// With no ends, it takes the brush away.
export function brush(scale, ...ends) {
  const span = ends.sort((a, b) => a - b);
  setFilter(scale.key, span.length ? { span, ...scale.filterFor(span) } : null);
}
