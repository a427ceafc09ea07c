// The one selection: the trials in view that pass the lasso, the search, every brush and the slider.
//
// A filter is { label, holds(point, trial) }, where the trial is null for an untried sample.

import { derived, runsInView, state, update } from "./state.js";
import { allTrials, bestFirst, byMerit, runs, trials } from "./trials.js";

export const VIEWING = ["pool", "shown", "sides", "time"];
export const SELECTING = [...VIEWING, "filters", "best", "samples", "layout"];

export function ofRuns(some, shown) {
  const on = new Uint8Array(runs.length);
  for (const run of shown) on[run] = 1;
  return on.includes(0) ? some.filter((trial) => on[trials.run[trial]]) : some;
}

// Those of the ticked runs up to the slider's step, the best first.
export const trialsInView = derived(VIEWING, () =>
  ofRuns(bestFirst, runsInView()).filter((trial) => trials.step[trial] <= state.time),
);

export const samplesInView = derived([...VIEWING, "samples", "layout"], () => {
  if (!state.samples) return [];
  const [first, end] = state.layout.samples;
  const tried = new Uint8Array(end);
  for (const trial of trialsInView()) tried[trials.point[trial]] = 1;
  // In the order of listing, the last value of every parameter would be drawn over the others.
  const scattered = Array.from({ length: end - first }, (_, at) => first + ((at * 1000003) % (end - first)));
  return scattered.filter((point) => !tried[point] && state.layout.x[point] !== null);
});

const passing = derived(["filters"], () => {
  const passes = new Uint8Array(allTrials.length).fill(1);
  for (const { holds } of state.filters.values())
    for (const trial of allTrials) passes[trial] &&= holds(trials.point[trial], trial);
  return passes;
});

// Those that tie with the last of the share belong to it, whichever run they are of.
function bestShare(some) {
  if (state.best === 100) return some;
  const withScore = some.filter((trial) => trials.loss[trial] !== null);
  const last = withScore[Math.ceil((withScore.length * state.best) / 100) - 1];
  return withScore.filter((trial) => byMerit(trial, last) <= 0);
}

export const selection = derived(SELECTING, () => {
  const [passes, filters] = [passing(), [...state.filters.values()]];
  const chosen = bestShare(trialsInView()).filter((trial) => passes[trial]);
  const has = new Uint8Array(allTrials.length);
  for (const trial of chosen) has[trial] = 1;
  const holdsSample = (point) => state.best === 100 && filters.every(({ holds }) => holds(point, null));
  const active = filters.length > 0 || state.best < 100;
  return { active, trials: chosen, has, holdsSample, samples: samplesInView().filter(holdsSample) };
});

export function setFilter(key, filter) {
  if (!filter && !state.filters.has(key)) return;
  const filters = new Map(state.filters);
  if (filter) filters.set(key, filter);
  else filters.delete(key);
  update({ filters });
}

export const clearSelection = () => update({ filters: new Map(), best: 100 });
