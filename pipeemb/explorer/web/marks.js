// Trials as marks, the same on the map and in the plots.

import { circle, ink, polygon, trace } from "./canvas.js";
import { colouringOf } from "./colours.js";
import { Dots } from "./dots.js";
import { selection } from "./selection.js";
import { runsInView } from "./state.js";
import { tone } from "./theme.js";
import { allTrials, hasFailed, hasFront, isEstimated, trials } from "./trials.js";

const MOST_SHAPED = 2500;

function shape(context, trial, [x, y], radius) {
  const reach = 0.8 * radius;
  if (hasFailed(trial))
    trace(context, [
      [x - reach, y - reach],
      [x + reach, y + reach],
      [x, y],
      [x + reach, y - reach],
      [x - reach, y + reach],
    ]);
  else if (trials.loss[trial] === null) circle(context, [x, y], reach);
  else if (trials.complete[trial]) circle(context, [x, y], radius);
  else polygon(context, [x, y], 3, 1.25 * radius);
}

// The pixel of every trial. Working these out costs more than drawing, so callers keep them.
export function spotsOf(xOf, yOf) {
  const spots = { x: new Float32Array(allTrials.length), y: new Float32Array(allTrials.length) };
  for (const trial of allTrials) {
    spots.x[trial] = xOf(trial);
    spots.y[trial] = yOf(trial);
  }
  return spots;
}

// Those outside the selection and those inside, the worst first. In a crowd, a spot shows only its best.
function inSight(some, { x, y }, { width, height }) {
  const { active, has } = selection();
  const [groups, taken] = [[[], []], new Uint8Array(some.length > MOST_SHAPED ? width * height : 0)];
  for (const trial of some) {
    if (!(x[trial] >= 0 && x[trial] < width && y[trial] >= 0 && y[trial] < height)) continue;
    const group = active ? has[trial] : 1;
    const spot = (y[trial] | 0) * width + (x[trial] | 0);
    if (taken.length && taken[spot] > group) continue;
    if (taken.length) taken[spot] = group + 1;
    groups[group].push(trial);
  }
  return groups.map((group) => group.reverse());
}

// `some` come the best first. Those outside the selection are of one opaque grey, which no stack darkens.
export function paintTrials(context, some, spots, size, largest, shown = runsInView()) {
  const [{ active }, { trial: colourOf, coversAll }, [rest, chosen]] = [
    selection(),
    colouringOf(shown),
    inSight(some, spots, size),
  ];
  const radiusFor = (count) => largest * Math.min(1, Math.max(0.29, 24 / Math.sqrt(count + 1)));
  for (const [group, isChosen] of [
    [rest, false],
    [chosen, true],
  ]) {
    const radius = isChosen ? radiusFor(chosen.length) : 0.75 * radiusFor(rest.length + chosen.length);
    const dots = group.length > MOST_SHAPED && new Dots(context, radius);
    const edge = isChosen && tone(active ? "ink" : "halo");
    for (const trial of group) {
      const hasScore = trials.loss[trial] !== null;
      const colour = !isChosen
        ? tone("unselected")
        : hasScore || isEstimated(trial) || coversAll
          ? colourOf(trial)
          : tone(hasFailed(trial) ? "ink" : "faint");
      if (dots) dots.add(spots.x[trial], spots.y[trial], colour);
      else {
        shape(context, trial, [spots.x[trial], spots.y[trial]], radius);
        if (hasScore) ink(context, colour, edge, radius / (active ? 3.5 : 6));
        else ink(context, null, colour, radius / (isEstimated(trial) ? 2.6 : 3.5));
      }
    }
    if (dots) dots.finish();
  }
  for (const trial of hasFront ? chosen.filter((each) => trials.front[each]) : []) {
    polygon(context, [spots.x[trial], spots.y[trial]], 4, largest + 3.5);
    ink(context, null, tone("ink"), 1.1);
  }
}

// Rings round what is picked or pointed at.
export function paintRings(context, placeOf, { previous, picked, hovered }, radius) {
  for (const [point, dash, width] of [
    [previous, [3, 3], 1.5],
    [picked, [], 2.2],
    [hovered, [], 1.2],
  ]) {
    const place = point !== null && placeOf(point);
    if (!place) continue;
    circle(context, place, radius);
    ink(context, null, tone("paper"), width + 2.5);
    context.setLineDash(dash);
    ink(context, null, tone("ink"), width);
    context.setLineDash([]);
  }
}
