// Trials as lines, in the parallel coordinates and the learning curves.

import { ink, trace } from "./canvas.js";
import { colouringOf } from "./colours.js";
import { selection, trialsInView } from "./selection.js";
import { runsInView, state } from "./state.js";
import { tone } from "./theme.js";
import { trials, trialsAt } from "./trials.js";

const MOST_STRANDS = 1000;
const STRAND_REACH = 5;

// Those outside the selection and those inside, the best first. Of very many, an even share from each.
function strandsInView() {
  const { has, trials: chosen } = selection();
  const thinned = (some) => some.filter((_, at) => at % Math.ceil(some.length / MOST_STRANDS) === 0);
  return [trialsInView().filter((trial) => !has[trial]), chosen].map(thinned);
}

export function thinningNote() {
  const every = Math.ceil(selection().trials.length / MOST_STRANDS);
  return every > 1 ? ` Of so many trials, one in ${every} is drawn.` : "";
}

// `cornersOf` gives a trial's line in pixels, from left to right.
export function paintStrands(context, cornersOf) {
  const [[rest, chosen], { trial: colourOf, coversAll }] = [strandsInView(), colouringOf(runsInView())];
  function paint(trial, colour, width) {
    trace(context, cornersOf(trial));
    ink(context, null, colour, width);
  }
  for (const trial of rest) paint(trial, `${tone("unselected")}50`, 0.7);
  context.globalAlpha = Math.min(0.9, Math.max(0.35, 7 / Math.sqrt(chosen.length)));
  for (const trial of chosen.toReversed())
    paint(trial, coversAll || trials.estimate[trial] !== null ? colourOf(trial) : tone("unused"), 1.1);
  context.globalAlpha = 1;
}

export function paintPickedStrands(context, cornersOf) {
  for (const point of [state.picked, state.hovered])
    for (const trial of point === null ? [] : trialsAt(point)) {
      trace(context, cornersOf(trial));
      ink(context, null, tone("paper"), 4.5);
      ink(context, null, tone("ink"), point === state.picked ? 2.2 : 1.4);
    }
}

export function strandNear(cornersOf, [x, y]) {
  let [found, least] = [null, STRAND_REACH];
  for (const trial of strandsInView()[1]) {
    const corners = cornersOf(trial);
    const after = corners.findIndex(([across]) => across >= x);
    if (after < 1) continue;
    const [[x0, y0], [x1, y1]] = corners.slice(after - 1);
    const apart = Math.abs((x - x0) * (y1 - y0) - (y - y0) * (x1 - x0)) / Math.hypot(x1 - x0, y1 - y0);
    if (apart < least) [found, least] = [trial, apart];
  }
  return found;
}
