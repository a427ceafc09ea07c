// The table of parameters, as explorer/parameters.py sends it.
//
// A column's `values` are its distinct values as text, and `places` says where each lies on its scale.
// `codes` has for each point the number of its value, from 1, or 0 where the parameter is inactive.

import { bytesOf, data } from "./unpack.js";

const ARRAYS = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array };

export const pointCount = data.predictors.length;
export const columns = data.parameters.map((column) => ({
  ...column,
  codes: new ARRAYS[column.width](bytesOf(column.codes).buffer),
}));
export const columnsByName = new Map(columns.map((column) => [column.name, column]));

export const predictorOf = (point) => data.space.predictors[data.predictors[point]];
export const valueIn = ({ values, codes }, point) => values[codes[point] - 1];
export const placeIn = ({ places, codes }, point) => places[codes[point] - 1] ?? NaN;
export const settingsOf = (point) =>
  new Map(columns.filter(({ codes }) => codes[point]).map((column) => [column.name, valueIn(column, point)]));

export const differences = (first, second) =>
  columns
    .filter(({ codes }) => codes[first] !== codes[second])
    .map((column) => [column.name, valueIn(column, first), valueIn(column, second)]);

// Of the candidates, fewest differing settings first, and the nearer on the map among equals.
export function nearestTo(point, candidates, { x, y }, count) {
  const order = Float64Array.from(candidates, (other) => {
    const apart = Math.hypot(x[other] - x[point], y[other] - y[point]);
    return apart / (1 + apart);
  });
  for (const { codes } of columns)
    for (let at = 0; at < order.length; at++) order[at] += codes[candidates[at]] !== codes[point];
  let nearest = [];
  candidates.forEach((other, at) => {
    const isNear = nearest.length < count || order[at] < order[nearest.at(-1)];
    if (isNear && other !== point && !nearest.some((each) => candidates[each] === other))
      nearest = [...nearest, at].sort((a, b) => order[a] - order[b]).slice(0, count);
  });
  return nearest.map((at) => candidates[at]);
}

// Those in which the trials differ, the most often set first.
export function triedColumns() {
  const uses = columns.map((column) => {
    let [count, first, varies] = [0, 0, false];
    for (const point of data.trials.point) {
      const code = column.codes[point];
      first ||= code;
      varies ||= code > 0 && code !== first;
      count += code > 0;
    }
    return { column, count: varies ? count : 0 };
  });
  return uses
    .filter(({ count }) => count)
    .sort((a, b) => b.count - a.count)
    .map(({ column }) => column);
}
