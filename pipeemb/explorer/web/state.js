// What the reader has chosen. Every part of the page watches the keys that it draws.

import { allRuns, lastStep, runs, runsOfStrategy } from "./trials.js";
import { data } from "./unpack.js";

export const state = {
  colour: runs.length ? "loss" : "predictor",
  layout: data.layouts[0],
  terrain: true,
  samples: !runs.length, // whether untried pipelines are shown
  dark: false,
  drawer: null, // the view that is open under the map
  pool: allRuns, // the runs of the task and the seed that were picked
  shown: allRuns, // the runs that are ticked
  sides: null, // the two strategies that are side by side
  time: lastStep,
  filters: new Map(), // the lasso, the search and the brushes; see selection.js
  best: 100, // the percentage of the trials that the slider keeps
  picked: null,
  previous: null, // the point that was picked before
  hovered: null,
  lasso: false,
  view: { x: 0, y: 0, zoom: 1 }, // from the middle of the map
};

const watchers = [];

export function watch(keys, draw) {
  watchers.push({ keys, draw });
  draw();
}

export function update(change) {
  const changed = Object.keys(change).filter((key) => state[key] !== change[key]);
  Object.assign(state, change);
  for (const { keys, draw } of watchers) if (keys.some((key) => changed.includes(key))) draw();
}

// A value that is made again only when one of these keys has changed.
export function derived(keys, make) {
  let [from, value] = [null, null];
  return () => {
    if (!from || keys.some((key, at) => state[key] !== from[at]))
      [from, value] = [keys.map((key) => state[key]), make()];
    return value;
  };
}

export function pick(point) {
  if (point !== state.picked) update({ picked: point, previous: point === null ? null : state.picked });
}

export const tickedOf = (strategy, shown = state.shown) =>
  runsOfStrategy(strategy).filter((run) => shown.includes(run));
export const tickedStrategies = (shown = state.shown) => [...new Set(shown.map((run) => runs[run].strategy))];
export const inPool = (some) =>
  state.pool === allRuns ? some : some.filter((run) => state.pool.includes(run));
export const runsOnSide = (side) => inPool(state.sides ? tickedOf(state.sides[side]) : state.shown);
export const runsInView = () => [...new Set([...runsOnSide(0), ...runsOnSide(1)])];

// A side whose strategy is no longer ticked goes to one that is.
export function tick(shown) {
  const ticked = tickedStrategies(shown);
  const spare = ticked.filter((strategy) => !state.sides?.includes(strategy));
  const sides = state.sides?.map((strategy) => (ticked.includes(strategy) ? strategy : spare.shift()));
  update({ shown, sides: sides && !sides.includes(undefined) ? sides : null });
}

export function showSides(sides) {
  const unticked = sides.filter((strategy) => !tickedOf(strategy).length);
  const shown = allRuns.filter((run) => state.shown.includes(run) || unticked.includes(runs[run].strategy));
  update({ sides, shown });
}
