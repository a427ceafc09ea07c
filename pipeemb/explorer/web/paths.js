// The path of each run's best pipeline. Where strategies share a stretch or an end, they lie side by side.

import { ink, polygon, trace } from "./canvas.js";
import { categoryColour } from "./colours.js";
import { state } from "./state.js";
import { tone } from "./theme.js";
import { nearestOf } from "./tooltip.js";
import { pathUntil, runs } from "./trials.js";
import { data } from "./unpack.js";

export const [MOST_PATHS, MOST_STARS] = [25, 100]; // runs; more would hide the trials
const STAR = 11.5;

// Gives each of the items its lane, counted from the middle, among the strategies that share its key.
function inLanes(items, keyOf) {
  return [...Map.groupBy(items, keyOf).values()].flatMap((sharing) => {
    const strategies = [...new Set(sharing.map(({ strategy }) => strategy))];
    return sharing.map((item) => {
      const order = strategies.indexOf(item.strategy);
      return {
        ...item,
        order,
        lane: order - (strategies.length - 1) / 2,
        colour: categoryColour(item.strategy),
      };
    });
  });
}

function paintLegs(context, camera, journeys, weight) {
  const legs = journeys.flatMap(({ strategy, line }) =>
    line.slice(1).map(({ point }, at) => ({ strategy, from: line[at].point, to: point })),
  );
  const drawn = inLanes(legs, ({ from, to }) => [from, to].sort().join()).map(
    ({ from, to, lane, colour }) => {
      const [[x, y], end] = [camera.of(from), camera.of(to)];
      const length = Math.hypot(end[0] - x, end[1] - y) || 1;
      const [right, down] = [(end[0] - x) / length, (end[1] - y) / length];
      const shift = lane * 3.2 * weight * Math.sign(to - from);
      const at = (along, aside = 0) => [
        x + along * right - (aside + shift) * down,
        y + along * down + (aside + shift) * right,
      ];
      return { at, length, colour, tip: 0.55 * length + lane * 14 * weight };
    },
  );
  for (const { at, length } of drawn) {
    trace(context, [at(0), at(length)]);
    ink(context, null, `${tone("paper")}b0`, 4 * weight);
  }
  for (const { at, length, colour, tip } of drawn) {
    trace(context, [at(0), at(length)]);
    ink(context, null, colour, 1.8 * weight);
    const size = 6 * weight;
    if (length < 4.5 * size) continue;
    trace(context, [
      at(tip + size),
      at(tip - 0.8 * size, 0.7 * size),
      at(tip - 0.3 * size),
      at(tip - 0.8 * size, -0.7 * size),
    ]);
    ink(context, colour);
  }
}

const starsOf = (camera, journeys, weight) =>
  inLanes(
    journeys.map(({ strategy, path }) => ({ strategy, ...path.at(-1) })).filter(({ loss }) => loss !== null),
    ({ point }) => point,
  ).map((star) => ({
    ...star,
    x: camera.xOf(star.point) + 11 * star.lane * weight,
    y: camera.yOf(star.point),
  }));

function paintEnds(context, camera, journeys, weight) {
  const starts = journeys
    .filter(({ line }) => line.length)
    .map(({ strategy, line }) => ({ strategy, ...line[0] }));
  for (const { point, order, colour } of inLanes(starts, ({ point }) => point)) {
    polygon(context, camera.of(point), 4, (9 + 3.5 * order) * weight, { turn: Math.PI / 4 });
    ink(context, null, colour, 1.8 * weight);
  }
  for (const { x, y, colour } of starsOf(camera, journeys, weight)) {
    polygon(context, [x, y], 10, STAR * weight, { inner: 4.8 * weight });
    ink(context, colour, tone("ink"), 0.8);
  }
}

// The star is at the best so far. The line that leads to the last is its ancestry, where parents were logged.
function journeyOf(run, hasLine) {
  const [path, ancestry] = [pathUntil(run, state.time), data.descent?.ancestries[run]];
  const line = ancestry?.length ? ancestry.filter(({ step }) => step <= state.time) : path;
  return {
    strategy: runs[run].strategy,
    path,
    line: hasLine && (runs[run].ordered || ancestry?.length) ? line : [],
  };
}

const journeysOf = (shown) =>
  (shown.length > MOST_STARS ? [] : shown)
    .map((run) => journeyOf(run, shown.length <= MOST_PATHS))
    .filter(({ path }) => path.length);
const weightFor = (camera, shown) => (shown.length > 6 || camera.width < 300 ? 0.65 : 1);

// The pipeline whose star is at this pixel. One that several runs share has stars beside its true place.
export function starAt(camera, shown, place) {
  const weight = weightFor(camera, shown);
  const stars = starsOf(camera, journeysOf(shown), weight);
  return (
    nearestOf(
      stars,
      ({ x }) => x,
      ({ y }) => y,
      place,
      0.75 * STAR * weight,
    )[0]?.point ?? null
  );
}

export function paintPaths(context, camera, shown) {
  const [journeys, weight] = [journeysOf(shown), weightFor(camera, shown)];
  paintLegs(context, camera, journeys, weight);
  paintEnds(context, camera, journeys, weight);
}
