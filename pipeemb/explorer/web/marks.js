// Trials as marks, the same on the map and in the plots.

import { circle, ink, polygon, trace } from "./canvas.js";
import { colouring } from "./colours.js";
import { Dots } from "./dots.js";
import { selection } from "./selection.js";
import { tone } from "./theme.js";
import { hasFailed, trials } from "./trials.js";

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

// Of trials that fall on one spot, only the first, which is the best, can be seen.
function uncovered(some, xOf, yOf, width, height) {
  const [columns, taken] = [Math.ceil(width), new Uint8Array(Math.ceil(width) * Math.ceil(height))];
  const isCrowded = some.length > MOST_SHAPED;
  return some.filter((trial) => {
    const [x, y] = [xOf(trial), yOf(trial)];
    return (
      x >= 0 && x < width && y >= 0 && y < height && !(isCrowded && taken[(y | 0) * columns + (x | 0)]++)
    );
  });
}

// `some` come the best first. Those outside the selection are of one opaque grey, which no stack darkens.
export function paintTrials(context, some, xOf, yOf, { width, height }, largest) {
  const { active, has } = selection();
  const colourOf = colouring().trial;
  const groups = active
    ? [some.filter((trial) => !has[trial]), some.filter((trial) => has[trial])]
    : [[], some];
  const [rest, chosen] = groups.map((group) => uncovered(group, xOf, yOf, width, height).reverse());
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
        : hasScore
          ? colourOf(trial)
          : tone(hasFailed(trial) ? "ink" : "faint");
      if (dots) dots.add(xOf(trial), yOf(trial), colour);
      else {
        shape(context, trial, [xOf(trial), yOf(trial)], radius);
        if (hasScore) ink(context, colour, edge, radius / (active ? 3.5 : 6));
        else ink(context, null, colour, radius / 3.5);
      }
    }
    if (dots) dots.finish();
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
