// What the reader has chosen. Every part of the page watches the keys that it draws.

import { allRuns, lastStep, runs, runsOfStrategy } from "./trials.js";

export const state = {
  colour: runs.length ? "loss" : "predictor",
  shown: allRuns,
  sides: null, // the two strategies that are side by side
  time: lastStep,
  matches: null, // a flag for each point, while there is a search
  selected: null, // a flag for each point, while there is a selection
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

export function pick(point) {
  if (point !== state.picked) update({ picked: point, previous: point === null ? null : state.picked });
}

export const runsOnSide = (side) =>
  state.sides ? runsOfStrategy(state.sides[side]).filter((run) => state.shown.includes(run)) : state.shown;
export const runsInView = () => [...new Set([...runsOnSide(0), ...runsOnSide(1)])];
export const isInFocus = (point) =>
  (!state.matches || state.matches[point]) && (!state.selected || state.selected[point]);
